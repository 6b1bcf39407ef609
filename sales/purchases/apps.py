from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class PurchasesConfig(AppConfig):
    name = "sales.purchases"
    verbose_name = _("Plan purchases")
