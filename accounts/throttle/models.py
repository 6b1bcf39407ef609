from django.db import models

from common.models import IdField


class Attempts(models.Model):
    """How often something has been tried lately."""

    digest = IdField(primary_key=True)
    count = models.IntegerField()
    expires_at = models.DateTimeField(db_index=True)


class Submission(models.Model):
    """A form that was sent a moment ago, and its answer, encrypted with a key that only the same form yields."""

    digest = IdField(primary_key=True)
    sealed_answer = models.BinaryField(null=True)  # None while the form is being acted on
    expires_at = models.DateTimeField(db_index=True)
