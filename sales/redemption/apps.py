from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class RedemptionConfig(AppConfig):
    name = "sales.redemption"
    verbose_name = _("Redemption codes")
