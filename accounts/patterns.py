"""Lists of models and of addresses, as keys and channels have them."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

from django.utils.translation import gettext as _

from common.errors import Invalid
from common.limits import MAX_ID_LENGTH

MAX_PATTERNS = 1000
MAX_NETWORKS = 100
_EXACT = MAX_ID_LENGTH + 2  # longer than any prefix


def checked_patterns(patterns: Iterable[str], param: str = "models") -> list[str]:
    """Names of models, each of which may end in *."""
    distinct = list(dict.fromkeys(patterns))
    if len(distinct) > MAX_PATTERNS:
        raise Invalid(_("A list can have at most %d entries.") % MAX_PATTERNS, param)
    for pattern in distinct:
        if not 0 < len(pattern) <= MAX_ID_LENGTH or "*" in pattern[:-1] or not pattern.isprintable():
            raise Invalid(
                _("%r is not a model's name. A * may stand only at the end.") % pattern[:MAX_ID_LENGTH], param
            )
    return distinct


def match_length(patterns: Iterable[str], name: str) -> int:
    """How closely the best of the patterns fits the name, or 0 if none does."""
    best = 0
    for pattern in patterns:
        if pattern == name:
            return _EXACT
        if pattern.endswith("*") and name.startswith(pattern[:-1]):
            best = max(best, len(pattern))
    return best


def checked_networks(addresses: Sequence[str]) -> list[str]:
    if len(addresses) > MAX_NETWORKS:
        raise Invalid(_("A list can have at most %d entries.") % MAX_NETWORKS, "addresses")
    for address in addresses:
        try:
            _network(address)
        except ValueError:
            message = _("%r is not an IP address, or a range such as 203.0.113.0/24.")
            raise Invalid(message % address[:MAX_ID_LENGTH], "addresses") from None
    return list(dict.fromkeys(addresses))


def is_within(networks: Iterable[str], address: str | None) -> bool:
    try:
        client = ip_address(address or "")
    except ValueError:
        return False
    client = getattr(client, "ipv4_mapped", None) or client
    return any(client in _network(network) for network in networks)


@lru_cache(maxsize=4096)
def _network(text: str) -> IPv4Network | IPv6Network:
    return ip_network(text, strict=False)
