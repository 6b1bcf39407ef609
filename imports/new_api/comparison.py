"""What the calls in new-api's log would have cost here. Nothing is written."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from django.utils import timezone

from common import db
from common.errors import Refusal
from imports.models import MovedUser
from imports.new_api.causes import Explainer
from imports.new_api.logs import LoggedCharge, Unread
from imports.new_api.old_site import OldSite
from imports.new_api.users import DEFAULT_GROUP
from ledger.money import MICRO
from pricing.buyers import Buyer, Vip, vip_in_force
from pricing.models import Membership, Plan
from pricing.pricebook import Offer, current_pricebook
from pricing.quote import Quote, quote
from pricing.usage import Usage

OTHERS = "(others)"
MAX_NAMES = 2000  # of models, and of reasons for leaving a row out. Further ones are totalled together
MAX_EXAMPLES = 3
MAX_REMEMBERED_OFFERS = 50_000


class Example(NamedTuple):
    size: float  # in yuan, of the part that it is an example of
    call: LoggedCharge
    ours_micro: int


@dataclass
class Tally:
    calls: int = 0
    differing: int = 0
    quota: int = 0
    ours_micro: int = 0
    first_row: int = 0


@dataclass
class Cause:
    calls: int = 0
    yuan: float = 0
    examples: list[Example] = field(default_factory=list)  # the largest first

    def add(self, yuan: float, call: LoggedCharge, ours_micro: int) -> None:
        self.calls += 1
        self.yuan += yuan
        if len(self.examples) < MAX_EXAMPLES or abs(yuan) > self.examples[-1].size:
            examples = [*self.examples, Example(abs(yuan), call, ours_micro)]
            self.examples = sorted(examples, key=lambda each: -each.size)[:MAX_EXAMPLES]


class Comparison:
    """Each call takes today's prices, plans and deals, at its own time of day."""

    def __init__(self, old_site: OldSite) -> None:
        self.old_site = old_site
        self.models: dict[str, Tally] = defaultdict(Tally)
        self.left_out: dict[str, Tally] = defaultdict(Tally)
        self.causes: dict[str, Cause] = defaultdict(Cause)
        self.corrections = Tally()
        self._now, self._zone, self._book = db.now(), timezone.get_default_timezone(), current_pricebook()
        self._plans = dict(Plan.objects.values_list("name", "pk"))
        self._buyers = _moved_buyers(old_site.prefix)
        self._book.load_deals(self._buyers.values())
        self._offer = lru_cache(MAX_REMEMBERED_OFFERS)(self._find_offer)
        self._explainer = Explainer(old_site)
        self._yuan_a_quota = float(old_site.rate) / old_site.quota_per_unit
        # Each side rounds a call once, to its own smallest amount.
        self._tolerance = self._yuan_a_quota + 1 / MICRO

    def add(self, rows: Iterable[LoggedCharge | Unread]) -> None:
        for each in rows:
            if isinstance(each, Unread):
                _count(self.left_out, each.cause, each.row, 0)
            elif each.is_correction:
                self.corrections.calls += 1
                self.corrections.quota += each.quota
            else:
                self._compare(each)

    def total(self) -> Tally:
        tallies = self.models.values()
        return Tally(
            calls=sum(each.calls for each in tallies),
            differing=sum(each.differing for each in tallies),
            quota=sum(each.quota for each in tallies),
            ours_micro=sum(each.ours_micro for each in tallies),
        )

    def _compare(self, call: LoggedCharge) -> None:
        local_time = call.at.astimezone(self._zone)
        try:
            ours = self._price(call, local_time)
        except Refusal as refusal:
            _count(self.left_out, refusal.message, call.row, call.quota)
            return
        tally = _count(self.models, call.model, call.row, call.quota)
        tally.ours_micro += ours.due_micro
        difference = ours.due_micro / MICRO - call.quota * self._yuan_a_quota
        if abs(difference) > self._tolerance:
            tally.differing += 1
            for cause, yuan in self._explainer.explain(call, local_time, ours, difference).items():
                if abs(yuan) > self._tolerance:
                    self.causes[cause].add(yuan, call, ours.due_micro)

    def _price(self, call: LoggedCharge, local_time: datetime) -> Quote:
        user_id = call.fields.get("user_id", "")
        offer = self._offer(call.model, user_id if user_id in self._buyers else "", call.fields.get("group", ""))
        is_holiday = offer.tariff.minds_holidays and self._book.is_holiday(local_time.date())
        usage = Usage(call.counters, options=call.options)
        return quote(offer.tariff, usage, local_time, offer.terms, offer.usd_cny, is_holiday)

    def _find_offer(self, model: str, user_id: str, group: str) -> Offer:
        """A user who has not moved yet is taken to have the plan that is named after the call's group."""
        plan_id = self._plans.get(group)
        buyer = self._buyers.get(user_id) or Buyer(memberships=[Vip(0, plan_id, self._now, None)] if plan_id else None)
        own_plan = vip_in_force(buyer.memberships or (), self._now)
        is_own_group = own_plan.plan_id == plan_id if own_plan else group == DEFAULT_GROUP
        line = group if group in self._book.line_factors and not is_own_group else None
        return self._book.offer(model, self._now, buyer, line)


def _count(tallies: dict[str, Tally], name: str, row: int, quota: int) -> Tally:
    tally = tallies[name if name in tallies or len(tallies) < MAX_NAMES else OTHERS]
    tally.calls += 1
    tally.quota += quota
    tally.first_row = tally.first_row or row
    return tally


def _moved_buyers(prefix: str) -> dict[str, Buyer]:
    """By their ids on the old site."""
    moved = MovedUser.objects.filter(prefix=prefix)
    memberships = defaultdict(list)
    held = Membership.objects.filter(account__in=moved.values("account"))
    for account, id, plan_id, starts_at, ends_at in held.values_list("account", "id", "plan", "starts_at", "ends_at"):
        memberships[account].append(Vip(id, plan_id, starts_at, ends_at))
    accounts = moved.values_list("old_id", "account", "account__team", "account__discount")
    return {
        str(old_id): Buyer(account, team, discount, memberships.get(account))
        for old_id, account, team, discount in accounts
    }
