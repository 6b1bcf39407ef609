"""Whether the funds let a call start, and its hold. billing.admission has the other tests."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from billing.admission import Admission, Screen, admit_all
from billing.answers import Answer, Authorization, Release
from billing.estimates import Estimate
from billing.requests import DEFAULT_HOLD_SECONDS, AuthorizeRequest, ReleaseRequest
from billing.settlement import SETTLED
from common import db
from common.errors import Conflict, InsufficientBalance, Refusal, Throttled, Unavailable
from ledger.books import Books
from ledger.locking import with_wallets
from ledger.money import format_yuan
from wallets import holds, snapshots
from wallets.credits import open_allowances
from wallets.funds import Funds
from wallets.holds import HoldRow
from wallets.payers import wallets_of
from wallets.sources import Leg, allocate

# Other calls' holds soon end, so a call had better wait than have its output limit cut below this by them.
ROOMY_OUTPUT_LIMIT = 4096


def authorize_many(requests: Sequence[AuthorizeRequest]) -> list[Answer]:
    """For requests without a hold. It takes no lock."""
    outcomes = admit_all(requests)
    admitted = [each for each in outcomes if isinstance(each, Admission)]
    funds = Funds(snapshots.read([each.payer for each in admitted], _capped_keys(admitted)))

    def check(admission: Admission) -> Authorization:
        available = funds.available(admission.payer, admission.key, admission.group)
        if not available:
            raise _too_low(1, available, admission, funds, None)
        return _granted(admission, available, 0, None)

    return _answer_each(outcomes, check)


def hold_many(requests: Sequence[AuthorizeRequest], screen: Screen | None = None) -> list[Answer]:
    """For requests with a hold or an estimate, decided in the order given with their wallets locked."""
    outcomes = admit_all(requests, screen)
    admitted = [each for each in outcomes if isinstance(each, Admission)]
    payers, request_ids = [each.payer for each in admitted], {str(each.request.request_id) for each in admitted}

    def hold_all(books: Books) -> list[Answer]:
        snapshot, (known,) = snapshots.read_locked(
            books, payers, _capped_keys(admitted), request_ids, SETTLED(request_ids)
        )
        funds, settled = Funds(snapshot), {row.value for row in known}
        reserved: list[Leg] = []

        def hold(admission: Admission) -> Authorization:
            if admission.request.request_id in settled:
                raise Conflict("This `request_id` is already settled.", "request_id")
            return _hold(admission, funds, reserved)

        answers = _answer_each(outcomes, hold)
        open_allowances(books, snapshot.credits, reserved)
        # Apart, because a repeated hold deletes and inserts the same row.
        db.write_together([holds.ended(snapshot.holds, funds.holds)])
        books.save(holds.placed(snapshot.holds, funds.holds))
        return answers

    return with_wallets(wallets_of(payers), hold_all)


def release_many(requests: Sequence[ReleaseRequest]) -> list[Answer]:
    # A statement each: a transaction that holds one row at a time cannot deadlock with a settlement.
    return [Answer(200, Release(each.request_id, holds.release(each.request_id))) for each in requests]


def _answer_each(outcomes: list[Admission | Refusal], decide: Callable[[Admission], Authorization]) -> list[Answer]:
    answers = []
    for outcome in outcomes:
        try:
            answers.append(Answer.refusing(outcome) if isinstance(outcome, Refusal) else Answer(200, decide(outcome)))
        except Refusal as refusal:
            answers.append(Answer.refusing(refusal))
    return answers


def _capped_keys(admitted: Sequence[Admission]) -> set[int]:
    return {each.key.id for each in admitted if each.key and each.key.cap_micro is not None}


def _hold(admission: Admission, funds: Funds, reserved: list[Leg]) -> Authorization:
    """A repeated hold takes the place of the earlier one, which stands if the repeat is refused."""
    request, payer = admission.request, admission.payer
    if not funds.can_reach(payer):
        raise Unavailable("Another transaction has this wallet locked.")
    request_id = str(request.request_id)
    earlier = funds.end_hold(request_id, payer)
    if request_id in funds.holds:
        raise Conflict("Another account has a hold under this `request_id`.", "request_id")
    available = funds.available(payer, admission.key, admission.group, earlier)
    try:
        held, output_limit = _amount_to_hold(available, admission, funds, earlier)
    except Refusal:
        if earlier:
            funds.restore(earlier)
        raise
    legs = allocate(funds.free_sources(payer, admission.group, earlier), held)
    expires_at = funds.now + timedelta(seconds=request.hold_seconds or DEFAULT_HOLD_SECONDS)
    funds.hold(request_id, payer, admission.key, legs, expires_at, admission.call)
    reserved += legs
    return _granted(admission, available - held, held, output_limit)


def _amount_to_hold(
    available: int, admission: Admission, funds: Funds, earlier: HoldRow | None
) -> tuple[int, int | None]:
    """With it comes the lowered output limit, if the whole of an estimate is not covered."""
    request, estimate, most = admission.request, admission.estimate, admission.max_live_holds
    if most and not earlier and funds.live_holds(admission.payer) >= most:
        raise Throttled(f"This account can have {most} calls under way at once. Try again shortly.")
    wanted = estimate.due_micro if estimate else request.hold_micro
    if available >= max(wanted, 1):
        return wanted, None
    if estimate:
        if output_limit := _lowered_limit(estimate, available, admission, funds, earlier):
            return estimate.due_for(output_limit), output_limit
        raise _too_low(estimate.least_micro(), available, admission, funds, earlier)
    if request.partial and available:
        return available, None
    raise _too_low(1 if request.partial else wanted, available, admission, funds, earlier)


def _lowered_limit(
    estimate: Estimate, available: int, admission: Admission, funds: Funds, earlier: HoldRow | None
) -> int | None:
    limit = estimate.limit_within(available)
    but_for_holds = funds.available_but_for_holds(admission.payer, admission.key, admission.group, earlier)
    if but_for_holds > available and but_for_holds >= estimate.least_micro():
        gets_what_it_asked_by_waiting = estimate.states_limit and but_for_holds >= estimate.due_micro
        if gets_what_it_asked_by_waiting or not limit or limit < ROOMY_OUTPUT_LIMIT:
            raise Throttled("The balance is held by other calls that are under way. Try again shortly.")
    return limit


def _too_low(needed: int, available: int, admission: Admission, funds: Funds, earlier: HoldRow | None) -> Refusal:
    key, yuan = admission.key, format_yuan(available)
    need = f" This call needs about {format_yuan(needed)}." if admission.estimate and needed else ""
    if key and funds.available(admission.payer, None, admission.group, earlier) >= max(needed, 1):
        return InsufficientBalance(f"This key's {key.cap_period} spending cap leaves {yuan} yuan.{need}")
    return InsufficientBalance(f"The balance is too low: {yuan} yuan is available.{need} Top up to go on.")


def _granted(admission: Admission, available: int, held: int, output_limit: int | None) -> Authorization:
    key_id = admission.key.id if admission.key else None
    amounts = format_yuan(available), format_yuan(held)
    return Authorization(admission.customer.id, key_id, *amounts, admission.line, output_limit, admission.prices_tokens)
