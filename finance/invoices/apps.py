from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class InvoicesConfig(AppConfig):
    name = "finance.invoices"
    verbose_name = _("Invoices")
