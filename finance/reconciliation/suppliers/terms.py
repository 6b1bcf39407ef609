"""What the operator says about an export."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from zoneinfo import ZoneInfo

from django.utils.translation import gettext as _

from common.errors import Invalid
from imports import files
from imports.new_api.old_site import QUOTA_PER_UNIT

MAPPABLE = ("time", "cost", "model", "id", "calls", "currency")
CURRENCIES = ("CNY", "USD")


@dataclass(frozen=True)
class BillTerms:
    """Whatever is blank is as the file or its format has it."""

    channel: str
    is_own: bool = False  # the log of the operator's own new-api
    first: date | None = None
    last: date | None = None
    zone: str = ""
    currency: str = ""
    rate: Decimal | None = None  # yuan for one of the file's dollars
    quota_per_unit: int = QUOTA_PER_UNIT
    columns: dict[str, str] = field(default_factory=dict)  # the heading of each of MAPPABLE
    models: dict[str, str] = field(default_factory=dict)  # our name for each of theirs
    suppliers: dict[str, str] = field(default_factory=dict)  # our name for each of new-api's channel ids
    encoding: str = ""

    def __post_init__(self) -> None:
        if unknown := self.columns.keys() - set(MAPPABLE):
            names = {"name": min(unknown), "names": ", ".join(MAPPABLE)}
            raise Invalid(_("%(name)r is not one of the columns %(names)s.") % names, "columns")
        if self.rate == 0:
            raise Invalid(_("An exchange rate must be above zero."), "rate")
        if self.suppliers and not self.is_own:
            raise Invalid(_("Only the log of your own new-api names suppliers."), "suppliers")
        try:
            ZoneInfo(self.zone or "UTC")
        except (KeyError, ValueError, OSError):
            raise Invalid(_("%r is not a time zone, such as UTC or Asia/Shanghai.") % self.zone[:40], "zone") from None


def pairs(typed: Iterable[str], param: str) -> dict[str, str]:
    """From entries such as `7=deepseek`."""
    found = {}
    for entry in typed:
        name, _equals, value = (side.strip() for side in entry.partition("="))
        if not (name and value):
            raise Invalid(_("Write %r as two names with = between them.") % entry[:40], param)
        found[name] = files.identifier(value, param)
    return found
