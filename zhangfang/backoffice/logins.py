from django.http import HttpRequest

from common.addresses import client_address


def login_address(request: HttpRequest) -> str:
    """django-axes stores an address, so an IPv6 network goes by its first one."""
    return client_address(request).partition("/")[0]
