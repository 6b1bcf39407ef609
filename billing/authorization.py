"""Whether a call may start, and its hold."""

from collections.abc import Sequence
from datetime import timedelta

from accounts.tokens import digest
from billing import queries
from billing.answers import Answer, Authorization, Release
from billing.queries import Customer
from billing.requests import DEFAULT_HOLD_SECONDS, AuthorizeRequest, ReleaseRequest
from common import db
from common.errors import Conflict, InsufficientBalance, InvalidApiKey, Refusal, Suspended, Unavailable, UnknownAccount
from ledger.books import Books
from ledger.locking import with_wallets
from ledger.money import format_yuan
from pricing.pricebook import REVISION, pricebook_at
from wallets import holds
from wallets.funds import Funds, Key, read_funds, wallets_of

_NOTHING = format_yuan(0)


def authorize_many(requests: Sequence[AuthorizeRequest]) -> list[Answer]:
    """For requests without a hold. It takes no lock and writes nothing."""
    callers = _Callers(requests)
    funds = read_funds(callers.customers.values(), callers.key_ids)
    answers = []
    for request in requests:
        try:
            customer, key = callers.admit(request)
            available = format_yuan(_at_least(1, funds, customer, key))
            answers.append(Answer(200, Authorization(customer.id, key.id if key else None, available, _NOTHING)))
        except Refusal as refusal:
            answers.append(Answer.refusing(refusal))
    return answers


def hold_many(requests: Sequence[AuthorizeRequest]) -> list[Answer]:
    """For requests with a hold, decided in the order given with their wallets locked."""
    callers = _Callers(requests)
    request_ids = {str(request.request_id) for request in requests}

    def hold(books: Books) -> list[Answer]:
        now, (known, *rest) = db.read_together(
            queries.SETTLED(request_ids), *Funds.selects(callers.customers.values(), callers.key_ids, request_ids)
        )
        funds, settled = Funds(now, books.balances, *rest), {row.request_id for row in known}
        answers = []
        for request in requests:
            try:
                customer, key = callers.admit(request)
                if request.request_id in settled:
                    raise Conflict("This `request_id` is already settled.", "request_id")
                answers.append(Answer(200, _hold(request, funds, customer, key)))
            except Refusal as refusal:
                answers.append(Answer.refusing(refusal))
        # Apart, because a repeated hold deletes and inserts the same row.
        db.write_together([funds.ended_holds()])
        db.write_together([funds.placed_holds()])
        return answers

    return with_wallets(wallets_of(callers.customers.values()), hold)


def release_many(requests: Sequence[ReleaseRequest]) -> list[Answer]:
    # A statement each: a transaction that holds one row at a time cannot deadlock with a settlement.
    return [Answer(200, Release(each.request_id, holds.release(each.request_id))) for each in requests]


class _Callers:
    def __init__(self, requests: Sequence[AuthorizeRequest]) -> None:
        digests = {request.api_key: digest(request.api_key) for request in requests if request.api_key}
        self.now, (revision, named, keyed, keys) = db.read_together(
            REVISION,
            queries.CUSTOMERS({request.account for request in requests if request.account}),
            queries.CUSTOMERS_BY_KEY(digests.values()),
            queries.KEYS_BY_DIGEST(digests.values()),
        )
        self.book = pricebook_at(revision)
        self.customers: dict[str, Customer] = {customer.id: customer for customer in named + keyed}
        by_digest: dict[str, Key] = {key.digest: key for key in keys}
        self.keys = {secret: by_digest.get(hashed) for secret, hashed in digests.items()}
        self.key_ids = [key.id for key in keys if key.cap_micro is not None]

    def admit(self, request: AuthorizeRequest) -> tuple[Customer, Key | None]:
        """Everything but the money."""
        key = self._live_key(request.api_key) if request.api_key else None
        account = key.account_id if key else str(request.account)
        customer = self.customers.get(account)
        if customer is None:
            raise UnknownAccount(account)
        if customer.suspended:
            raise Suspended("This account is suspended.")
        if request.model:
            self.book.listing(request.model, self.now)
        return customer, key

    def _live_key(self, secret: str) -> Key:
        key = self.keys[secret]
        if key is None:
            raise InvalidApiKey("This API key is not known.", "api_key")
        if key.revoked_at:
            raise InvalidApiKey("This API key was revoked.", "api_key")
        if key.expires_at and key.expires_at <= self.now:
            raise InvalidApiKey("This API key has expired.", "api_key")
        return key


def _hold(request: AuthorizeRequest, funds: Funds, customer: Customer, key: Key | None) -> Authorization:
    """A repeated hold takes the place of the earlier one, which stands if the repeat is refused."""
    if not funds.can_reach(customer):
        raise Unavailable("Another transaction has this wallet locked.")
    request_id, wanted = str(request.request_id), request.hold_micro
    earlier = funds.end_hold(request_id, customer)
    if request_id in funds.holds:
        raise Conflict("Another account has a hold under this `request_id`.", "request_id")
    try:
        available = _at_least(1 if request.partial else max(wanted, 1), funds, customer, key)
    except InsufficientBalance:
        if earlier:
            funds.restore(earlier)
        raise
    held = min(wanted, available)
    expires_at = funds.now + timedelta(seconds=request.hold_seconds or DEFAULT_HOLD_SECONDS)
    funds.hold(request_id, customer, key, held, expires_at)
    return Authorization(customer.id, key.id if key else None, format_yuan(available - held), format_yuan(held))


def _at_least(needed: int, funds: Funds, customer: Customer, key: Key | None) -> int:
    available = funds.available(customer, key)
    if available >= needed:
        return available
    if key and funds.available(customer) >= needed:
        raise InsufficientBalance(f"This key's {key.cap_period} spending cap leaves {format_yuan(available)} yuan.")
    raise InsufficientBalance(f"The balance is too low: {format_yuan(available)} yuan is available. Top up to go on.")
