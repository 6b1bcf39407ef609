"""Running totals of all that was posted, so that no reader has to add up the ledger from its first row.

They are kept by instants and not by dates, so they stay true when the site's time zone changes.
"""

from django.db import models

SITE = 0  # in place of a wallet's id


class Span(models.Model):
    """A day that has been counted, on the clock that the site had then. Each starts where the one before ends.

    The last is still growing. Nothing that was posted before its end can be yet to commit.
    """

    start = models.DateTimeField(primary_key=True)
    end = models.DateTimeField(unique=True)

    class Meta:
        default_permissions = ()


class Checkpoint(models.Model):
    """All that was ever posted to a wallet up to the end of a span, or to the site up to the end of a quarter hour.

    There is one only if something was posted in that time. Otherwise the one before still holds.
    """

    wallet_id = models.BigIntegerField()
    start = models.DateTimeField(db_index=True)  # of the span or the quarter hour
    sums = models.JSONField()  # micro-yuan, by the headings of billing.checkpoints.entries

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(name="one_checkpoint", fields=["wallet_id", "start"])]
