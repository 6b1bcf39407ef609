"""What a call may come to, and how much output some funds pay for. Pure."""

from bisect import bisect_right

from billing.requests import AuthorizeRequest
from common.errors import Unpriced
from common.limits import MAX_COUNT
from pricing.options import normalise
from pricing.pricebook import Offer, PriceBook
from pricing.quote import quote
from pricing.usage import Usage, read_units

# For a model whose maximum output is not set. Nearly any model takes a limit of the second; few write the first.
ASSUMED_MAX_OUTPUT = 32_768
SAFE_OUTPUT_LIMIT = 8192
LEAST_OUTPUT_LIMIT = 16  # OpenAI refuses a lower one
_PICTURE_OPTIONS = frozenset(("size", "quality", "resolution"))


class Estimate:
    def __init__(self, request: AuthorizeRequest, offer: Offer, book: PriceBook) -> None:
        self._offer, self._choices = offer, request.choices
        self._options = normalise(request.options)
        self._is_holiday = offer.tariff.minds_holidays and book.is_holiday(offer.listing.local_time.date())
        self.counters = read_units(request.stated_units())
        self.states_limit = (request.estimate or {}).get("output_text", 0) is not None

        models_maximum = offer.listing.tariff.definition.max_output_tokens
        asked = int(self.counters.pop("output_text", 0))
        if self.states_limit:
            self.output_tokens = min(asked, models_maximum or asked) if request.partial else asked
        else:
            self.output_tokens = models_maximum or ASSUMED_MAX_OUTPUT
        self._highest_limit = self.output_tokens if self.states_limit or models_maximum else SAFE_OUTPUT_LIMIT
        self._can_be_lowered = request.partial and self.output_tokens > LEAST_OUTPUT_LIMIT
        if request.dearer:
            self._refuse_dearer_picture(request)
        self.due_micro = self.due_for(self.output_tokens)

    def due_for(self, output_limit: int) -> int:
        """With every choice as long as it may be, and all of it reasoning where that has its own price."""
        output, tariff = min(output_limit * self._choices, MAX_COUNT), self._offer.tariff
        due = self._due("output_text", output)
        if output and ("reasoning" in tariff.priced or "thinking" in tariff.named_values):
            return max(due, self._due("reasoning", output))
        return due

    def least_micro(self) -> int:
        """The least with which the call can start."""
        return self.due_for(LEAST_OUTPUT_LIMIT) if self._can_be_lowered else self.due_micro

    def limit_within(self, funds_micro: int) -> int | None:
        """The highest output limit that the funds pay for along with the input, if there is one."""
        if not self._can_be_lowered or funds_micro <= 0:
            return None
        limits = range(LEAST_OUTPUT_LIMIT, self._highest_limit + 1)
        covered = bisect_right(limits, funds_micro, key=self.due_for)
        return limits[covered - 1] if covered else None

    def _due(self, output_counter: str, tokens: int) -> int:
        offer, counters = self._offer, self.counters
        if tokens:
            counters = counters | {output_counter: counters.get(output_counter, 0) + tokens}
        usage = Usage(counters, options=self._options)
        return quote(
            offer.tariff, usage, offer.listing.local_time, offer.terms, offer.usd_cny, self._is_holiday
        ).due_micro

    def _refuse_dearer_picture(self, request: AuthorizeRequest) -> None:
        """A model with one price for any picture is sold only in the ordinary size and quality."""
        tariff = self._offer.tariff
        pays_by_tokens = "output_image" in tariff.priced or (tariff.prices_tokens and "output_image" in self.counters)
        if not pays_by_tokens and _PICTURE_OPTIONS.isdisjoint(tariff.named_values):
            causes = ", ".join(f"{name}={self._options.get(name)}" for name in request.dearer or ())
            raise Unpriced(f"The model {request.model!r} has no price for {causes}.", "options")
