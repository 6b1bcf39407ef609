from django.http import HttpRequest

from common.addresses import client_address


def login_address(request: HttpRequest) -> str | None:
    """django-axes stores an address, so an IPv6 network goes by its first one. A login made by code has none."""
    return client_address(request).partition("/")[0] if "REMOTE_ADDR" in request.META else None
