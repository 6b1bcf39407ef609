from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

from django.http import HttpRequest


def client_ip(request: HttpRequest) -> str:
    """Where a request came from."""
    return forwarded_ip(request.META.get("REMOTE_ADDR", ""), request.headers.get("X-Forwarded-For"))


def forwarded_ip(peer: str, forwarded: str | None) -> str:
    try:
        address = _parse(peer)
        # A peer that the internet cannot reach is the operator's proxy, or a cloud's load balancer in 100.64.0.0/10.
        # The last entry is the proxy's own; earlier ones are the client's word.
        if not address.is_global and forwarded:
            address = _parse(forwarded.rpartition(",")[2].strip())
    except ValueError:
        return peer
    return str(address)


def client_address(request: HttpRequest) -> str:
    """Who a client is, for throttling. An IPv6 client counts as its /64, since it can pick any host in it."""
    ip = client_ip(request)
    try:
        return str(IPv6Network((ip, 64), strict=False))
    except ValueError:
        return ip


def _parse(text: str) -> IPv4Address | IPv6Address:
    address = ip_address(text)
    return getattr(address, "ipv4_mapped", None) or address
