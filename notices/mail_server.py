"""Django's email settings from `EMAIL_URL`."""

from typing import Any
from urllib.parse import urlsplit

from environ import Env

TLS_PORT = 465
STARTTLS_PORTS = (25, 587)


def email_settings(url: str) -> dict[str, Any]:
    """django-environ reads `smtps` as STARTTLS, and would wait for a greeting from a server that waits for TLS."""
    server = urlsplit(url)
    starts_with_tls = server.port == TLS_PORT or (server.scheme == "smtps" and server.port not in STARTTLS_PORTS)
    settings = Env.email_url_config(url)
    if starts_with_tls:
        settings |= {"EMAIL_USE_SSL": True, "EMAIL_USE_TLS": False, "EMAIL_PORT": server.port or TLS_PORT}
    return settings
