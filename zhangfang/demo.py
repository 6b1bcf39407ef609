"""Sample prices, customers and a month of their traffic, for `serve --demo`."""

import random
import secrets
from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from accounts.logins import set_password
from accounts.models import Account, Owner, Team
from accounts.owners import create_account, create_team, update_account
from accounts.site import update_site
from accounts.tokens import create_key
from billing import totals
from billing.models import Call
from billing.refunds import refund
from billing.requests import SettleRequest
from billing.settlement import overdraw_logger, settle_many
from common.days import start_of
from common.limits import MAX_BATCH_CALLS
from ledger.money import MICRO
from pricing.models import Plan, PricedModel
from pricing.services import create_model, grant_plan, save_plan, set_exchange_rate
from rebates.services import pay_out
from wallets import bonuses, credits
from wallets.topups import repay, top_up
from zhangfang import demo_vendor

ACTOR = "demo"
DAYS = 30

MODELS: dict[str, dict[str, Any]] = {
    "demo": {
        "prices": {"input_text": "2", "output_text": "8", "cache_read": "0.4"},
        "context_window": 128_000,
        "max_output_tokens": 8000,
    },
    "demo-tiered": {
        "group": "flagship",
        "multiplier": "1.3",
        "prices": {"input_text": "6", "output_text": "24", "cache_read": "1.2", "web_search": "0.03"},
        "context_window": 256_000,
        "max_output_tokens": 32_000,
        "tiers": [
            {"max_input": 32_001, "context_window": 32_000, "max_output_tokens": 16_000},
            {"min_input": 32_001, "max_input": 128_001, "prices": {"input_text": "10", "output_text": "40"}},
            {"min_input": 128_001, "prices": {"input_text": "15", "output_text": "60", "cache_read": "3"}},
        ],
    },
    "demo-segmented": {
        "multiplier": "1.25",
        "prices": {"input_text": "0.8", "output_text": "4"},
        "context_window": 128_000,
        "max_output_tokens": 16_000,
        "segments": [{"above": 32_000, "context_window": 1_000_000, "prices": {"input_text": "2", "output_text": "6"}}],
    },
    "demo-off-peak": {
        "multiplier": "1.4",
        "prices": {"input_text": "4", "output_text": "16", "cache_read": "0.8"},
        "context_window": 64_000,
        "max_output_tokens": 8000,
        "time_prices": [{"start": "00:30", "end": "08:30", "prices": {"input_text": "2", "output_text": "8"}}],
        "time_multipliers": [{"start": "14:00", "end": "18:00", "days": [1, 2, 3, 4, 5], "output": "1.2"}],
    },
    "demo-usd": {
        "group": "flagship",
        "currency": "USD",
        "multiplier": "1.3",
        "prices": {"input_text": "3", "output_text": "15", "cache_read": "0.3", "cache_write_5m": "3.75"},
        "context_window": 200_000,
        "max_output_tokens": 64_000,
    },
    "demo-image": {"multiplier": "1.25", "prices": {"per_call": "0.1"}},
}
# Each model's share of the calls, and the channels that serve it.
TRAFFIC = {
    "demo": (34, ["east"]),
    "demo-tiered": (18, ["east", "north"]),
    "demo-segmented": (16, ["north"]),
    "demo-off-peak": (18, ["east", "north"]),
    "demo-usd": (9, ["overseas"]),
    "demo-image": (5, ["north"]),
}
# Each account's calls on a weekday, and its top-up in yuan.
CUSTOMERS = {"alice": (42, 300), "bob": (24, 20), "carol": (16, 20), "dave": (20, 200), "erin": (10, 100)}
BUSY_HOURS = [2, 1, 1, 1, 1, 1, 1, 2, 4, 8, 10, 10, 6, 7, 10, 10, 10, 9, 6, 5, 6, 6, 5, 3]


def fill() -> list[str]:
    """Lines to print. Only an empty site is filled, so real prices, settings and passwords are never touched."""
    if Account.objects.exists() or PricedModel.objects.exists():
        demo_vendor.follow_the_site(ACTOR)
        return ["This site already has accounts or models, so no demo data was added."]
    password = secrets.token_urlsafe(12)
    overdraw_logger.disabled = True  # these overdraws are no news
    try:
        with transaction.atomic():
            _fill(timezone.localtime(), password)
            key = create_key(Account.objects.get(pk="alice"), ACTOR, name="first chat")[1]
    finally:
        overdraw_logger.disabled = False
    return [
        "A month of demo traffic was added. A customer's key and login, shown only once:\n",
        f"  Base URL:           {settings.PUBLIC_URL}/v1",
        f"  Customer key:       {key}",
        f"  Customer console:   {settings.PUBLIC_URL}/console/",
        "  Customer login:     alice",
        f"  Customer password:  {password}\n",
    ]


def _fill(now: datetime, password: str) -> None:
    chance = random.Random(0)
    plan = _add_prices(now)
    demo_vendor.add_channel([name for name in MODELS if name != "demo-image"], ACTOR)
    keys = _add_customers(now, plan, password)
    calls = sorted(_month_of_calls(chance, now, keys), key=lambda call: call.occurred_at or now)
    for start in range(0, len(calls), MAX_BATCH_CALLS):
        settle_many(calls[start : start + MAX_BATCH_CALLS])
    refund(Call.objects.filter(account="alice").order_by("-occurred_at")[3], "The answer was cut short.", ACTOR)
    _add_credits(now)
    totals.catch_up()
    pay_out()


def _add_prices(now: datetime) -> Plan:
    update_site(ACTOR, rebate_rate=Decimal("0.05"))
    for days_ago, rate in (DAYS, "7.12"), (DAYS // 2, "7.08"), (0, "7.1"):
        set_exchange_rate(now.date() - timedelta(days=days_ago), Decimal(rate), ACTOR)
    for name, fields in MODELS.items():
        create_model(name, ACTOR, **fields)
    return save_plan(Plan(), ACTOR, name="Pro", groups={"flagship": Decimal("1.15")}, price_micro=30 * MICRO)


def _add_customers(now: datetime, plan: Plan, password: str) -> dict[str, list[int]]:
    """Answers the ids of each account's keys."""
    keys = {}
    for name, (_, yuan) in CUSTOMERS.items():
        account = create_account(name, ACTOR, inviter_id="alice" if name in ("dave", "erin") else None)
        _top_up(account, yuan)
        keys[name] = [create_key(account, ACTOR, name="production")[0].pk]
    credits.grant(Account.objects.get(pk="erin"), 3 * MICRO, "demo-trial", ACTOR, note="A trial")
    _top_up(create_account("frank", ACTOR), 1)

    alice = update_account("alice", ACTOR, pay_from="personal")
    keys["alice"].append(create_key(alice, ACTOR, name="laptop", cap_micro=100 * MICRO)[0].pk)
    grant_plan(alice, plan, ACTOR, now - timedelta(days=DAYS), now + timedelta(days=DAYS))
    set_password(alice, password, ACTOR)

    _top_up(create_team("studio", ACTOR, owner_id="alice"), 1000)
    update_account("bob", ACTOR, team_id="studio", team_cap_micro=200 * MICRO)
    update_account("carol", ACTOR, team_id="studio")
    return keys


def _add_credits(now: datetime) -> None:
    """After the month's calls, which would have used them up."""
    alice, dave, erin = (Account.objects.get(pk=name) for name in ("alice", "dave", "erin"))
    studio = Team.objects.get(pk="studio")
    in_two_weeks = now + timedelta(days=14)
    credits.grant(alice, 20 * MICRO, "demo-gift", ACTOR, expires_at=in_two_weeks, groups=["flagship"])
    credits.grant(studio, 50 * MICRO, "demo-team-gift", ACTOR)
    update_site(ACTOR, topup_bonuses=bonuses.as_stored([bonuses.Step(100 * MICRO, 10 * MICRO, DAYS)]))
    top_up(dave, 100 * MICRO, "demo-with-bonus", ACTOR, bonus=True)
    top_up(studio, 500 * MICRO, "demo-advance", ACTOR, on_credit=True)
    repay(studio, 200 * MICRO, "demo-repayment", ACTOR)
    allowance = {"allowance_micro": 5 * MICRO, "allowance_seconds": 5 * 3600}
    coder = save_plan(Plan(), ACTOR, name="Coder", price_micro=99 * MICRO, **allowance)
    grant_plan(erin, coder, ACTOR, now, now + timedelta(days=DAYS))


def _top_up(owner: Owner, yuan: int) -> None:
    top_up(owner, yuan * MICRO, f"demo-{owner.pk}", ACTOR)


def _month_of_calls(chance: random.Random, now: datetime, keys: dict[str, list[int]]) -> Iterator[SettleRequest]:
    def call(account: str, model: str, at: datetime, **fields: Any) -> SettleRequest:
        request_id = str(UUID(int=chance.getrandbits(128), version=4))
        return SettleRequest(request_id=request_id, account=account, model=model, occurred_at=at, **fields)

    for days_ago in range(DAYS):
        day = now.date() - timedelta(days=days_ago)
        pace = (0.5 if day.weekday() >= 5 else 1) * (1.25 - days_ago / DAYS / 2)
        for account, (daily, _) in CUSTOMERS.items():
            for hour in chance.choices(range(24), BUSY_HOURS, k=round(daily * pace * chance.uniform(0.8, 1.2))):
                at = start_of(day) + timedelta(hours=hour, seconds=chance.randrange(3600))
                (model,) = chance.choices(list(TRAFFIC), [share for share, _ in TRAFFIC.values()])
                if at < now:
                    yield call(account, model, at, key_id=chance.choice(keys[account]), **_usage(chance, model))

    for hours_ago in 30, 29, 5:  # more than frank's one yuan pays for
        yield call("frank", "demo-image", now - timedelta(hours=hours_ago), calls=9, channel="north")
    yield call("dave", "demo-unpriced", now - timedelta(hours=2), usage={"prompt_tokens": 900, "completion_tokens": 60})


def _usage(chance: random.Random, model: str) -> dict[str, Any]:
    served = {"channel": chance.choice(TRAFFIC[model][1]), "duration_ms": chance.randrange(600, 14_000)}
    if model == "demo-image":
        return served | {"calls": chance.choice([1, 1, 2, 4])}
    prompt, answer = round(chance.lognormvariate(9, 0.8)), round(chance.lognormvariate(6.8, 0.6))
    if chance.random() < 0.03:  # a stream that broke before its usage came
        return served | {"input_chars": 4 * prompt, "output_chars": 2 * answer}
    counters = {"input_text": prompt, "output_text": answer}
    if "cache_read" in MODELS[model]["prices"] and chance.random() < 0.5:
        counters["cache_read"] = 1024 * chance.randrange(1, 20)
    if model == "demo-usd" and chance.random() < 0.4:
        counters["cache_write_5m"] = 1024 * chance.randrange(1, 6)
    if model == "demo-tiered" and chance.random() < 0.3:
        counters |= {"reasoning": chance.randrange(200, 2000), "web_search": chance.randrange(1, 4)}
    return served | {"usage_format": "counters", "usage": counters}
