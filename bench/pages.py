"""How long each list, lookup, report and page takes."""

import html
import re
import statistics
import time
from collections.abc import Iterator
from urllib.parse import parse_qs, urljoin, urlsplit

import httpx

from bench.site import Site

FILTERS = ["", "account=user-3", "team=team", "key_id=4", "model=vendor/model-3", "channel=channel-1", "model=rare"]
GROUPS = ["date", "account", "team", "key_id", "model", "channel", "date,account"]


def timings(site: Site) -> dict[str, float]:
    """Milliseconds by address: the median of three requests."""
    from django.contrib.auth.models import User
    from django.test import Client

    from accounts.logins import create_link
    from accounts.owners import find_account

    browser = Client(headers={"Host": "127.0.0.1"})
    browser.force_login(User.objects.get(is_superuser=True))
    browser.post(urlsplit(create_link(find_account("inviter"), "bench").url).path)
    cookies = {name: morsel.value for name, morsel in browser.cookies.items()}
    with httpx.Client(
        base_url=site.url, headers={"Authorization": f"Bearer {site.token}"}, cookies=cookies, timeout=60
    ) as http:

        def timed(address: str) -> float:
            start = time.perf_counter()
            http.get(address).raise_for_status()
            return 1000 * (time.perf_counter() - start)

        addresses = [
            *(f"/api/v1/{path}" for path in _api_paths()),
            *_crawl(http, "/admin/"),
            *_crawl(http, "/console/"),
        ]
        return {address: statistics.median(timed(address) for _ in range(3)) for address in addresses}


def _api_paths() -> Iterator[str]:
    from billing.models import Call

    old = Call.objects.earliest("id")
    yield from (f"calls/{old.request_id}", f"trace/{old.request_id}/billing", f"calls?to={old.occurred_at.date()}")
    yield from ("calls?flag=no_usage", "calls?channel=unused", "accounts", "events", "events/totals", "parked-calls")
    yield from (
        "statement?account=user-3",
        "statement?team=team",
        "books",
        f"books?from={old.settled_at.date()}",
        f"books?team=team&from={old.settled_at.date()}",
        f"bill?account=user-3&month={old.settled_at:%Y-%m}",
        f"bill?team=team&month={old.settled_at:%Y-%m}",
        "invoiceable?team=team",
        "rebates?account=inviter",
        "invitation?account=inviter",
    )
    yield from (f"{path}?{query}" for path in ("calls", "usage/daily") for query in FILTERS)
    yield from (f"usage/daily?group_by={group}{unit}" for group in GROUPS for unit in ("", "&currency=USD"))


def _crawl(http: httpx.Client, root: str) -> Iterator[str]:
    """One address of each kind that can be reached by links, downloads aside."""
    from django.urls import resolve

    http.get(root).raise_for_status()  # a redirect here means that signing in failed
    seen, waiting = set(), [root]
    while waiting:
        address = waiting.pop(0)
        parts = urlsplit(address)
        kind = resolve(parts.path).view_name, frozenset(parse_qs(parts.query))
        if kind in seen or "csv" in address or "logout" in address:
            continue
        seen.add(kind)
        if (page := http.get(address)).status_code == 200:
            yield address
            links = (
                urljoin(address, html.unescape(link)) for link in re.findall(r'<a [^>]*href="([^"#]+)"', page.text)
            )
            waiting += [link for link in links if link.startswith(root)]
