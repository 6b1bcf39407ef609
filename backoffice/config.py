"""The theme's setting. Settings import this file, so it names code by its dotted path."""

from typing import Any

from django.urls import reverse_lazy
from django.utils.translation import gettext_lazy as _

_TEAL = "f0fdfa ccfbf1 99f6e4 5eead4 2dd4bf 14b8a6 0d9488 0f766e 115e59 134e4a 042f2e"
_SHADES = (50, *range(100, 1000, 100), 950)

UNFOLD: dict[str, Any] = {
    "SITE_TITLE": _("Zhangfang"),
    "SITE_HEADER": _("Zhangfang"),
    "SITE_SYMBOL": "account_balance",
    "SITE_URL": "/console/",
    "SITE_FAVICONS": [{"rel": "icon", "href": "/static/backoffice/icon.svg", "type": "image/svg+xml"}],
    "SHOW_LANGUAGES": True,
    "COLORS": {"primary": {str(shade): f"#{colour}" for shade, colour in zip(_SHADES, _TEAL.split(), strict=True)}},
    "STYLES": ["/static/backoffice/admin.css"],
    "SCRIPTS": ["/static/backoffice/admin.js"],
    "DASHBOARD_CALLBACK": "backoffice.home.dashboard.dashboard",
    "ACCOUNT": {
        "navigation": [
            {"title": _("Change password"), "link": reverse_lazy("admin:password_change")},
            {"title": _("Second factor"), "link": reverse_lazy("second_factor:own")},
        ]
    },
    "SIDEBAR": {"navigation": "backoffice.navigation.sidebar"},
}
