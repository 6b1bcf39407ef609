"""How long the price editor takes to open on a model with 50 rules."""

import statistics
import time
from typing import Any

import httpx

from bench.report import Report
from bench.site import running_site

RULES = 50
REQUESTS = 9
PRICES = {"input_text": "2", "cache_read": "0.2", "output_text": "8"}


def main() -> None:
    report = Report()
    with running_site() as site:
        from django.contrib.auth.models import User
        from django.test import Client

        from pricing.services import create_model

        browser = Client(headers={"Host": "127.0.0.1"})
        browser.force_login(User.objects.get(is_superuser=True))
        cookies = {name: morsel.value for name, morsel in browser.cookies.items()}
        with httpx.Client(base_url=site.url, cookies=cookies) as http:
            for part, rules in _rules().items():
                create_model(part, "bench", prices=PRICES, **{part: rules})
                times = [_milliseconds(http, f"/admin/pricing/pricedmodel/{part}/prices/") for _ in range(REQUESTS)]
                report.under(f"The price editor with {RULES} {part}", statistics.median(times), 200, "ms")
    report.print()


def _rules() -> dict[str, Any]:
    numbers = range(RULES)
    clock = [f"{minute // 60}:{minute % 60:02}" for minute in range(0, 20 * (RULES + 1), 20)]
    return {
        "tiers": [{"min_input": 1000 * n, "max_input": 1000 * (n + 1), "prices": PRICES} for n in numbers],
        "variants": [{"when": {"size": str(n), "quality": str(n % 3)}, "prices": PRICES} for n in numbers],
        "time_prices": [{"start": clock[n], "end": clock[n + 1], "days": [1, 2], "prices": PRICES} for n in numbers],
    }


def _milliseconds(http: httpx.Client, address: str) -> float:
    started = time.perf_counter()
    http.get(address).raise_for_status()
    return 1000 * (time.perf_counter() - started)
