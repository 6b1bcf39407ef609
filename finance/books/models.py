from django.db import models
from django.utils.translation import gettext_lazy as _

from common.limits import MAX_ID_LENGTH


class JournalAccount(models.Model):
    """The operator's own name for one of the accounts of finance.books.journal."""

    role = models.CharField(primary_key=True)
    name = models.CharField(max_length=MAX_ID_LENGTH, blank=True)  # blank for the default

    class Meta:
        verbose_name, verbose_name_plural = _("journal account"), _("the books")
        default_permissions = ()
        permissions = [
            ("view_journalaccount", "Can view the books"),
            ("change_journalaccount", "Can name the journal's accounts"),
        ]
