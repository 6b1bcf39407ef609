"""Every test that a call must pass before it starts, but that of money."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any

import msgspec

from accounts.models import ApiKey
from accounts.patterns import is_within, match_length
from accounts.tokens import digest, key_state
from billing.callers import Callers, Customer, buyer
from billing.estimates import Estimate
from billing.requests import AuthorizeRequest
from common import db
from common.errors import Forbidden, InvalidApiKey, Refusal, Suspended
from pricing.pricebook import PriceBook
from wallets.funds import NO_GROUP
from wallets.payers import Key, Payer

LAST_USE_PRECISION = timedelta(minutes=1)
_DEAD_KEYS = {"revoked": "This API key was revoked.", "expired": "This API key has expired."}
# It waits neither for a lock nor for the disk: losing it costs nothing.
_NOTE_USE = """
    UPDATE wallets_apikey SET last_used_at = now()
    WHERE id = ANY(ARRAY(SELECT id FROM wallets_apikey WHERE id = ANY(%s::bigint[]) FOR NO KEY UPDATE SKIP LOCKED))
    RETURNING set_config('synchronous_commit', 'off', true)
"""


class Admission(msgspec.Struct, gc=False):
    request: AuthorizeRequest
    book: PriceBook
    now: datetime
    customer: Customer
    payer: Payer
    key: Key | None
    max_live_holds: int | None
    model: str | None = None  # its own name, where the request gave an alias
    group: str = NO_GROUP
    prices_tokens: bool | None = None
    estimate: Estimate | None = None
    call: dict[str, Any] | None = None  # kept with its hold

    @property
    def line(self) -> str | None:
        return self.key.line_id if self.key else None


# A gateway's own further test. It may raise a Refusal, or add to the admission.
Screen = Callable[[Admission], None]


def admit_all(requests: Sequence[AuthorizeRequest], screen: Screen | None = None) -> list[Admission | Refusal]:
    digests = {request.api_key: digest(request.api_key) for request in requests if request.api_key}
    callers = Callers(
        {request.account for request in requests if request.account},
        digests=digests.values(),
        request_ids={request.request_id for request in requests if request.request_id},
    )
    if any(request.model for request in requests):
        callers.load_deals()
    by_digest = {key.digest: key for key in callers.keys.values()}
    outcomes: list[Admission | Refusal] = []
    used: dict[int, Key] = {}
    for request in requests:
        try:
            key = None
            if request.api_key:
                key = _usable(by_digest.get(digests[request.api_key]), request, callers.now)
                used[key.id] = key
            admission = _admit(request, key, callers)
            if screen:
                screen(admission)
            outcomes.append(admission)
        except Refusal as refusal:
            outcomes.append(refusal)
    lately = callers.now - LAST_USE_PRECISION
    if stale := [key.id for key in used.values() if not key.last_used_at or key.last_used_at < lately]:
        db.run(_NOTE_USE, [db.array(stale)])
    return outcomes


def may_call(key: Key | ApiKey | None, *names: str) -> bool:
    """A key's list may name a model by its own name, or by the alias that is asked for."""
    return not key or not key.models or any(match_length(key.models, name) for name in names)


def _usable(key: Key | None, request: AuthorizeRequest, now: datetime) -> Key:
    if key is None:
        raise InvalidApiKey("This API key is not known.", "api_key")
    if cause := _DEAD_KEYS.get(key_state(key, now)):
        raise InvalidApiKey(cause, "api_key")
    if key.addresses and not is_within(key.addresses, request.address):
        raise Forbidden(f"This API key may not be used from the address {request.address or '(not given)'}.", "address")
    return key


def _admit(request: AuthorizeRequest, key: Key | None, callers: Callers) -> Admission:
    customer, book = callers.customer(key.account_id if key else str(request.account)), callers.book
    if customer.suspended:
        raise Suspended("This account is suspended.")
    payer = callers.payer(customer, request.request_id)
    most_holds = book.max_live_holds(customer.memberships, callers.now)
    admission = Admission(request, book, callers.now, customer, payer, key, most_holds)
    if request.model:
        _admit_model(admission, request.model)
    return admission


def _admit_model(admission: Admission, model: str) -> None:
    request, book, buying = admission.request, admission.book, buyer(admission.customer, admission.payer)
    if admission.key and admission.key.models:
        _model_id, own_name = book.names.find(model) or (None, model)
        if not may_call(admission.key, model, own_name):
            raise Forbidden(f"This API key may not call the model {model!r}.", "model")
    offer = book.admit(model, admission.now, buying, request.options, request.stated_units(), admission.line)
    admission.model, admission.group = offer.listing.name, offer.listing.tariff.definition.group
    admission.prices_tokens = offer.tariff.prices_tokens
    if request.estimate is not None:
        admission.estimate = Estimate(request, offer, book)
