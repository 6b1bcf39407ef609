from django.db import models


class Ranking(models.Model):
    """The dashboard's top customers: one row, kept by a task, since the daily totals grow with their number."""

    ranked_at = models.DateTimeField()
    rows = models.JSONField()  # [account id, calls, micro-yuan charged less refunds]

    class Meta:
        default_permissions = ()
