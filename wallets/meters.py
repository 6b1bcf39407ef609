"""The counters behind spending caps.

Every key and team member has one, capped or not, so a new cap counts what was already spent in its period.
A meter is guarded by the lock on its account's personal wallet.
"""

from collections.abc import Collection, Iterable
from copy import copy
from datetime import date

import msgspec
from django.utils import timezone

from accounts.models import Period
from common import db
from wallets.models import Meter


class Reading(msgspec.Struct, gc=False):
    name: str
    day: date = date.min  # the latest day with any spending
    day_micro: int = 0
    month_micro: int = 0
    lifetime_micro: int = 0

    def spent(self, period: str, today: date) -> int:
        if period == Period.DAILY:
            return self.day_micro if self.day >= today else 0
        if period == Period.MONTHLY:
            return self.month_micro if self.day >= today.replace(day=1) else 0
        return self.lifetime_micro

    def add(self, micro: int, day: date) -> None:
        """Count spending on `day`, or with a negative amount its refund."""
        same_month = (day.year, day.month) == (self.day.year, self.day.month)
        if day > self.day:
            self.day, self.day_micro = day, 0
            self.month_micro = self.month_micro if same_month else 0
        if day == self.day:
            self.day_micro += micro
        if day == self.day or same_month:
            self.month_micro += micro
        self.lifetime_micro += micro


READINGS = db.Lookup(Reading, "SELECT * FROM wallets_meter WHERE name = ANY(%s::text[])")
_SAVE = f"""
    {db.insert_sql(Meter, Reading)} ON CONFLICT (name) DO UPDATE SET (day, day_micro, month_micro, lifetime_micro)
    = (excluded.day, excluded.day_micro, excluded.month_micro, excluded.lifetime_micro)
"""


def key_meter(key_id: int) -> str:
    return f"key {key_id}"


def member_meter(wallet_id: int, team_wallet_id: int) -> str:
    return f"member {wallet_id} {team_wallet_id}"


class Meters:
    def __init__(self, readings: Iterable[Reading]) -> None:
        self._readings = {reading.name: copy(reading) for reading in readings}
        self._changed: dict[str, Reading] = {}

    @classmethod
    def load(cls, names: Collection[str]) -> "Meters":
        _, (readings,) = db.read_together(READINGS(names))
        return cls(readings)

    def spent(self, name: str, period: str, today: date | None = None) -> int:
        reading = self._readings.get(name)
        return reading.spent(period, today or timezone.localdate()) if reading else 0

    def add_call(
        self, wallet_id: int, team_wallet_id: int | None, key_id: int | None, team: int, personal: int, day: date
    ) -> None:
        """Count what each wallet paid for a call, or with negative amounts its refund."""
        if team_wallet_id and team:
            self._add(member_meter(wallet_id, team_wallet_id), team, day)
        if key_id and team + personal:
            self._add(key_meter(key_id), team + personal, day)

    def forget(self) -> None:
        """Start every meter again from nothing, in order to count it anew."""
        self._readings = {name: Reading(name) for name in self._readings}
        self._changed = dict(self._readings)

    def write(self) -> db.Write:
        return db.Write(_SAVE, list(self._changed.values()))

    def _add(self, name: str, micro: int, day: date) -> None:
        self._changed[name] = reading = self._readings.setdefault(name, Reading(name))
        reading.add(micro, day)
