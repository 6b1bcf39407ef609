from ipaddress import IPv6Network, ip_address

from django.http import HttpRequest


def client_ip(request: HttpRequest) -> str:
    """Where a request came from."""
    peer = request.META.get("REMOTE_ADDR", "")
    try:
        address = ip_address(peer)
        # A private peer is the operator's proxy. The last entry is the proxy's own; earlier ones are the client's word.
        if address.is_private and (forwarded := request.headers.get("X-Forwarded-For")):
            address = ip_address(forwarded.rpartition(",")[2].strip())
    except ValueError:
        return peer
    return str(getattr(address, "ipv4_mapped", None) or address)


def client_address(request: HttpRequest) -> str:
    """Who a client is, for throttling. An IPv6 client counts as its /64, since it can pick any host in it."""
    ip = client_ip(request)
    try:
        return str(IPv6Network((ip, 64), strict=False))
    except ValueError:
        return ip
