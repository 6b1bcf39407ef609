"""What the operator states about the old site."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from common.decimals import EXACT
from ledger.money import MICRO

QUOTA_PER_UNIT = 500_000


class OldSite(NamedTuple):
    rate: Decimal  # yuan for one of the old site's "dollars"
    quota_per_unit: int = QUOTA_PER_UNIT
    prefix: str = ""
    widen_keys: bool = False
    per_call: Sequence[str] = ()  # patterns of the video models that it billed by the clip

    def micro(self, quota: int) -> int:
        """Rounded once, half away from zero."""
        yuan, per = self.rate.as_integer_ratio()
        per *= self.quota_per_unit
        rounded = (2 * abs(quota) * yuan * MICRO + per) // (2 * per)
        return -rounded if quota < 0 else rounded

    def yuan(self, dollars: Decimal) -> Decimal:
        return EXACT.multiply(dollars, self.rate)
