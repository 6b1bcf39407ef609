"""Whether a call may start, and its hold."""

from collections.abc import Sequence
from datetime import timedelta

import msgspec

from accounts.tokens import digest, key_state
from billing.answers import Answer, Authorization, Release
from billing.callers import Callers, buyer
from billing.requests import DEFAULT_HOLD_SECONDS, AuthorizeRequest, ReleaseRequest
from billing.settlement import SETTLED
from common import db
from common.errors import Conflict, InsufficientBalance, InvalidApiKey, Refusal, Suspended, Unavailable
from ledger.books import Books
from ledger.locking import with_wallets
from ledger.money import format_yuan
from wallets import holds, snapshots
from wallets.credits import open_allowances
from wallets.funds import NO_GROUP, Funds
from wallets.holds import HoldRow
from wallets.payers import Key, Payer, wallets_of
from wallets.sources import Leg, allocate

_NOTHING = format_yuan(0)
_DEAD_KEYS = {"revoked": "This API key was revoked.", "expired": "This API key has expired."}


class _Admission(msgspec.Struct, gc=False):
    """A request that has passed every test but that of money."""

    request: AuthorizeRequest
    account: str
    payer: Payer
    key: Key | None
    group: str  # of its model

    def granted(self, available_micro: int, held: str) -> Answer:
        return Answer(
            200, Authorization(self.account, self.key.id if self.key else None, format_yuan(available_micro), held)
        )


def authorize_many(requests: Sequence[AuthorizeRequest]) -> list[Answer]:
    """For requests without a hold. It takes no lock and writes nothing."""
    outcomes = _admit_all(requests)
    admitted = [each for each in outcomes if isinstance(each, _Admission)]
    funds = Funds(snapshots.read([each.payer for each in admitted], _capped_keys(admitted)))

    def answer(admission: _Admission) -> Answer:
        try:
            return admission.granted(_at_least(1, funds, admission), _NOTHING)
        except Refusal as refusal:
            return Answer.refusing(refusal)

    return [answer(each) if isinstance(each, _Admission) else each for each in outcomes]


def hold_many(requests: Sequence[AuthorizeRequest]) -> list[Answer]:
    """For requests with a hold, decided in the order given with their wallets locked."""
    outcomes = _admit_all(requests)
    admitted = [each for each in outcomes if isinstance(each, _Admission)]
    payers, request_ids = [each.payer for each in admitted], {str(each.request.request_id) for each in admitted}

    def hold(books: Books) -> list[Answer]:
        snapshot, (known,) = snapshots.read_locked(
            books, payers, _capped_keys(admitted), request_ids, SETTLED(request_ids)
        )
        funds, settled = Funds(snapshot), {row.value for row in known}
        reserved: list[Leg] = []

        def answer(admission: _Admission) -> Answer:
            try:
                if admission.request.request_id in settled:
                    raise Conflict("This `request_id` is already settled.", "request_id")
                return _hold(admission, funds, reserved)
            except Refusal as refusal:
                return Answer.refusing(refusal)

        answers = [answer(each) if isinstance(each, _Admission) else each for each in outcomes]
        open_allowances(books, snapshot.credits, reserved)
        # Apart, because a repeated hold deletes and inserts the same row.
        db.write_together([holds.ended(snapshot.holds, funds.holds)])
        books.save(holds.placed(snapshot.holds, funds.holds))
        return answers

    return with_wallets(wallets_of(payers), hold)


def release_many(requests: Sequence[ReleaseRequest]) -> list[Answer]:
    # A statement each: a transaction that holds one row at a time cannot deadlock with a settlement.
    return [Answer(200, Release(each.request_id, holds.release(each.request_id))) for each in requests]


def _admit_all(requests: Sequence[AuthorizeRequest]) -> list[_Admission | Answer]:
    digests = {request.api_key: digest(request.api_key) for request in requests if request.api_key}
    callers = Callers(
        {request.account for request in requests if request.account},
        digests=digests.values(),
        request_ids={request.request_id for request in requests if request.request_id},
    )
    if any(request.model for request in requests):
        callers.load_deals()
    by_digest = {key.digest: key for key in callers.keys.values()}
    outcomes: list[_Admission | Answer] = []
    for request in requests:
        try:
            key = _live(by_digest.get(digests[request.api_key]), callers) if request.api_key else None
            outcomes.append(_admit(request, key, callers))
        except Refusal as refusal:
            outcomes.append(Answer.refusing(refusal))
    return outcomes


def _live(key: Key | None, callers: Callers) -> Key:
    if key is None:
        raise InvalidApiKey("This API key is not known.", "api_key")
    if cause := _DEAD_KEYS.get(key_state(key, callers.now)):
        raise InvalidApiKey(cause, "api_key")
    return key


def _admit(request: AuthorizeRequest, key: Key | None, callers: Callers) -> _Admission:
    customer = callers.customer(key.account_id if key else str(request.account))
    if customer.suspended:
        raise Suspended("This account is suspended.")
    payer, group = callers.payer(customer, request.request_id), NO_GROUP
    if request.model:
        listing = callers.book.admit(request.model, callers.now, buyer(customer, payer), request.options, request.units)
        group = listing.tariff.definition.group
    return _Admission(request, customer.id, payer, key, group)


def _capped_keys(admitted: Sequence[_Admission]) -> set[int]:
    return {each.key.id for each in admitted if each.key and each.key.cap_micro is not None}


def _hold(admission: _Admission, funds: Funds, reserved: list[Leg]) -> Answer:
    """A repeated hold takes the place of the earlier one, which stands if the repeat is refused."""
    request, payer = admission.request, admission.payer
    if not funds.can_reach(payer):
        raise Unavailable("Another transaction has this wallet locked.")
    request_id, wanted = str(request.request_id), request.hold_micro
    earlier = funds.end_hold(request_id, payer)
    if request_id in funds.holds:
        raise Conflict("Another account has a hold under this `request_id`.", "request_id")
    try:
        available = _at_least(1 if request.partial else max(wanted, 1), funds, admission, earlier)
    except InsufficientBalance:
        if earlier:
            funds.restore(earlier)
        raise
    held = min(wanted, available)
    legs = allocate(funds.free_sources(payer, admission.group, earlier), held)
    expires_at = funds.now + timedelta(seconds=request.hold_seconds or DEFAULT_HOLD_SECONDS)
    funds.hold(request_id, payer, admission.key, legs, expires_at)
    reserved += legs
    return admission.granted(available - held, format_yuan(held))


def _at_least(needed: int, funds: Funds, admission: _Admission, earlier: HoldRow | None = None) -> int:
    payer, key, group = admission.payer, admission.key, admission.group
    available = funds.available(payer, key, group, earlier)
    if available >= needed:
        return available
    if key and funds.available(payer, None, group, earlier) >= needed:
        raise InsufficientBalance(f"This key's {key.cap_period} spending cap leaves {format_yuan(available)} yuan.")
    raise InsufficientBalance(f"The balance is too low: {format_yuan(available)} yuan is available. Top up to go on.")
