"""Which channel serves a call."""

import re
import urllib.request
from functools import lru_cache

import httpx
import msgspec

from accounts.patterns import match_length
from pricing.pricebook import PriceBook
from upstreams.models import Channel

MAX_CACHED_CHOICES = 10_000


class Upstream(msgspec.Struct, frozen=True):
    """A channel, as a call needs it."""

    id: int
    name: str
    url: str
    key: str
    proxy: str | None

    def __repr__(self) -> str:
        return f"Upstream({self.name!r})"

    @classmethod
    def of(cls, channel: Channel) -> "Upstream":
        # Vendors give their address with the /v1 that the client's path already has.
        url = httpx.URL(re.sub(r"(/v1(beta)?)?/*$", "", channel.url, count=1))
        is_direct = url.host in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(url.host)
        proxy = None if is_direct else urllib.request.getproxies().get(url.scheme)
        return cls(channel.pk, channel.name, str(url).rstrip("/"), channel.key, proxy)


class Choice(msgspec.Struct, frozen=True):
    upstream: Upstream
    upstream_model: str | None  # if it is not the name that the customer asked for


class Router:
    def __init__(self) -> None:
        self._channels = list(Channel.objects.filter(paused=False).order_by("id"))
        self._upstreams = {channel.pk: Upstream.of(channel) for channel in self._channels}
        self.choose = lru_cache(MAX_CACHED_CHOICES)(self._choose)

    def _choose(self, asked: str, model: str, line: str | None) -> Choice | None:
        """`asked` may be an alias of `model`. The longest match serves, and of equal ones the oldest channel."""
        matches = [
            (length, name == asked, -channel.pk, name, channel)
            for channel in self._channels
            if channel.line_id == line
            for name in {asked, model}
            if (length := match_length(channel.models, name))
        ]
        if not matches:
            return None
        *_, name, channel = max(matches)
        theirs = channel.upstream_models.get(asked) or channel.upstream_models.get(model) or name
        return Choice(self._upstreams[channel.pk], theirs if theirs != asked else None)


@lru_cache(maxsize=1)
def router_for(book: PriceBook) -> Router:
    """A change to any channel makes a new price book."""
    return Router()
