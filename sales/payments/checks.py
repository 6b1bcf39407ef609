from typing import Any

from django.conf import settings
from django.core import checks
from django.core.exceptions import ImproperlyConfigured

from sales.payments import amounts, providers


def check_configuration(**options: Any) -> list[checks.CheckMessage]:
    """Stop the start of a site that would take payments that it cannot verify."""
    found: list[checks.CheckMessage] = []
    for load in (amounts.limits, *(kind.from_environment for kind in providers.KINDS.values())):
        try:
            load()
        except ImproperlyConfigured as error:
            found.append(checks.Error(str(error), id="payments.E001"))
    if not found and providers.enabled() and not settings.PUBLIC_URL.startswith("https://"):
        found.append(
            checks.Warning(
                f"Payment providers are told to call back {settings.PUBLIC_URL}, which is not an https address.",
                hint="Set ZHANGFANG_PUBLIC_URL to the site's public https address.",
                id="payments.W001",
            )
        )
    return found
