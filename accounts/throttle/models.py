from django.db import models

from common.models import IdField


class Attempts(models.Model):
    """How often something has been tried lately."""

    digest = IdField(primary_key=True)
    count = models.IntegerField()
    expires_at = models.DateTimeField(db_index=True)
