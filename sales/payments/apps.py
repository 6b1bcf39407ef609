from django.apps import AppConfig
from django.core import checks
from django.utils.translation import gettext_lazy as _


class PaymentsConfig(AppConfig):
    name = "sales.payments"
    verbose_name = _("Online payments")

    def ready(self) -> None:
        from sales.payments.checks import check_configuration

        checks.register(check_configuration)
