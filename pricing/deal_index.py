"""Finding the deal in force with a party.

A party's deals are read when it first calls, so a change of prices costs the same however many deals the site has.
"""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from typing import Literal, get_args

import msgspec

from common import db
from pricing.definition import Definition
from pricing.models import Deal
from pricing.tariff import ONE, Tariff

MAX_REMEMBERED_PARTIES = 200_000

Kind = Literal["channel", "account", "team"]
_Scope = tuple[str | None, int | None, str | None]  # line, model, group


class IndexedDeal(msgspec.Struct, dict=True):
    id: int
    party: str
    line: str | None
    model_id: int | None
    group: str | None
    starts_at: datetime
    ends_at: datetime | None
    usd_cny: Decimal | None
    definition: str | None  # JSON, read when a call first needs it
    factor: Decimal = ONE

    @cached_property
    def tariff(self) -> Tariff | None:
        return Tariff(msgspec.json.decode(self.definition, type=Definition)) if self.definition else None


def _lookup(column: str) -> db.Lookup:
    return db.Lookup(
        IndexedDeal,
        f"""
        SELECT id, {column} AS party, line_id AS line, model_id, "group", starts_at, ends_at, usd_cny::text,
            fields::text AS definition, coalesce(factor, 1)::text AS factor
        FROM pricing_deal WHERE {column} = ANY(%s::text[])
        """,
    )


_LOOKUPS = {"channel": _lookup("channel"), "account": _lookup("account_id"), "team": _lookup("team_id")}
_NO_DEALS: dict[_Scope, list[IndexedDeal]] = {}


class DealIndex:
    def __init__(self) -> None:
        # Only the kinds of party that have any deal, so that a site without them never asks again.
        self._parties: dict[Kind, dict[str, dict[_Scope, list[IndexedDeal]]]] = {
            kind: {} for kind in get_args(Kind) if Deal.objects.filter(**{f"{kind}__isnull": False}).exists()
        }

    def load(self, kind: Kind, parties: Iterable[str | None]) -> None:
        """Read in one query the deals of those parties that are not yet known."""
        if kind not in self._parties:
            return
        wanted = {party for party in parties if party}
        if len(self._parties[kind]) > MAX_REMEMBERED_PARTIES:
            self._parties[kind] = {}
        known = self._parties[kind]
        if missing := [party for party in wanted if party not in known]:
            known.update(self._read(kind, missing))

    def find(
        self, kind: Kind, party: str | None, model_id: int, group: str, at: datetime, line: str | None = None
    ) -> IndexedDeal | None:
        """A model's deal before a group's before a general one, and then the one that started last."""
        if not party or kind not in self._parties:
            return None
        while (deals := self._parties[kind].get(party)) is None:
            self.load(kind, [party])
        if deals:
            for scope in (line, model_id, None), (line, None, group), (line, None, None):
                for deal in deals.get(scope, ()):
                    if deal.starts_at <= at and (deal.ends_at is None or at < deal.ends_at):
                        return deal
        return None

    def _read(self, kind: Kind, parties: list[str]) -> dict[str, dict[_Scope, list[IndexedDeal]]]:
        _now, (deals,) = db.read_together(_LOOKUPS[kind](parties))
        found: dict[str, dict[_Scope, list[IndexedDeal]]] = {}
        for deal in sorted(deals, key=lambda deal: (deal.starts_at, deal.id), reverse=True):
            found.setdefault(deal.party, {}).setdefault((deal.line, deal.model_id, deal.group), []).append(deal)
        return dict.fromkeys(parties, _NO_DEALS) | found
