"""Who is calling: what a batch of requests needs to know before any wallet is locked, in one statement."""

from collections.abc import Collection, Iterable
from datetime import datetime
from decimal import Decimal

import msgspec
from msgspec.structs import replace

from accounts.models import Account
from billing.requests import QuoteRequest
from common import db
from common.errors import InvalidApiKey, UnknownAccount
from pricing.allowances import allowance_at
from pricing.buyers import Buyer, Vip
from pricing.pricebook import REVISION, Priced, pricebook_at
from wallets.payers import Allowance, Inviter, Key, Payer


class Customer(msgspec.Struct, gc=False):
    id: str
    wallet_id: int
    team_id: str | None
    team_wallet_id: int | None
    pay_from: str
    team_cap_micro: int | None
    team_cap_period: str
    inviter: Inviter
    discount: Decimal
    suspended: bool
    memberships: list[Vip] | None


class Parked(msgspec.Struct, gc=False):
    request_id: str
    account_id: str
    occurred_at: datetime
    payer: Payer | None


class _Admitted(msgspec.Struct, gc=False):
    request_id: str
    payer: Payer


# A team's owner earns nothing from its members: the rebate would show what they spend of their own.
_CUSTOMERS = """
    SELECT id, wallet_id, team_id, pay_from, team_cap_micro, team_cap_period, discount, suspended,
        CASE WHEN team_id IS NOT NULL THEN (SELECT wallet_id FROM wallets_team WHERE id = account.team_id)
        END AS team_wallet_id,
        CASE WHEN inviter_id IS NOT NULL THEN (
            SELECT CASE
                WHEN closed_at IS NOT NULL THEN NULL
                WHEN team_id IS NULL OR team_id IS DISTINCT FROM account.team_id THEN 'outsider'
                WHEN id IS DISTINCT FROM (SELECT owner_id FROM wallets_team WHERE id = inviter.team_id) THEN 'teammate'
            END FROM wallets_account inviter WHERE id = account.inviter_id
        ) END AS inviter,
        (SELECT json_agg(vip) FROM pricing_membership vip WHERE account_id = account.id) AS memberships
    FROM wallets_account account WHERE id = ANY({})
"""
_KEYS = f"SELECT {', '.join(Key.__struct_fields__)} FROM wallets_apikey"
_CUSTOMERS_BY_ID = db.Lookup(Customer, _CUSTOMERS.format("%s::text[]"))
_CUSTOMERS_BY_KEY = db.Lookup(
    Customer, _CUSTOMERS.format("ARRAY(SELECT account_id FROM wallets_apikey WHERE digest = ANY(%s::text[]))")
)
_KEYS_BY_ID = db.Lookup(Key, f"{_KEYS} WHERE id = ANY(%s::bigint[])")
_KEYS_BY_DIGEST = db.Lookup(Key, f"{_KEYS} WHERE digest = ANY(%s::text[])")
_PARKED = db.Lookup(
    Parked,
    "SELECT request_id, account_id, occurred_at, payer FROM billing_parkedcall WHERE request_id = ANY(%s::text[])",
)
_ADMITTED = db.Lookup(
    _Admitted,
    """
    SELECT request_id, payer FROM wallets_hold
    WHERE request_id = ANY(%s::text[]) AND expires_at > statement_timestamp()
    """,
)


class Callers:
    def __init__(
        self,
        account_ids: Collection[str],
        *,
        key_ids: Collection[int] = (),
        digests: Collection[str] = (),
        request_ids: Collection[str] = (),
    ) -> None:
        self.now, (revision, named, keyed, keys, presented_keys, parked, admitted) = db.read_together(
            REVISION,
            _CUSTOMERS_BY_ID(account_ids),
            _CUSTOMERS_BY_KEY(digests),
            _KEYS_BY_ID(key_ids),
            _KEYS_BY_DIGEST(digests),
            _PARKED(request_ids),
            _ADMITTED(request_ids),
        )
        self.book = pricebook_at(revision)
        self.keys: dict[int, Key] = {key.id: key for key in keys + presented_keys}
        self.parked: dict[str, Parked] = {call.request_id: call for call in parked}
        self._customers: dict[str, Customer] = {customer.id: customer for customer in named + keyed}
        self._admitted: dict[str, Payer] = {hold.request_id: hold.payer for hold in admitted}
        self._present = {customer.id: self._present_payer(customer) for customer in self._customers.values()}

    def load_deals(self, channels: Iterable[str | None] = ()) -> None:
        """Before a batch is priced, so that those who are new to the price book do not cost a query each."""
        self.book.load_deals([Buyer(customer.id, customer.team_id) for customer in self._customers.values()], channels)

    def customer(self, account_id: str) -> Customer:
        if account_id not in self._customers:
            raise UnknownAccount(account_id)
        return self._customers[account_id]

    def payer(self, customer: Customer, request_id: str | None = None) -> Payer:
        """As it was when the call was held or parked, so that joining or leaving a team changes only later calls."""
        present = self._present[customer.id]
        if request_id in self._admitted and self._admitted[request_id].wallet_id == customer.wallet_id:
            held = self._admitted[request_id]
            span = _as_it_ends(held.allowance, customer) if held.allowance else present.allowance
            return replace(held, allowance=span)
        parked = self.parked.get(request_id or "")
        if parked and parked.payer and parked.account_id == customer.id:
            return replace(parked.payer, allowance=present.allowance)
        return present

    def time_of(self, call: QuoteRequest, request_id: str = "") -> datetime:
        """A call that names no time ended when it was first sent, even if it has been parked since."""
        return call.occurred_at or (self.parked[request_id].occurred_at if request_id in self.parked else self.now)

    def price(self, call: QuoteRequest, customer: Customer, payer: Payer, request_id: str = "") -> Priced:
        usage = call.read_usage()
        if call.key_id and (call.key_id not in self.keys or self.keys[call.key_id].account_id != customer.id):
            raise InvalidApiKey("This account has no key with that `key_id`.", "key_id")
        at = self.time_of(call, request_id)
        return self.book.price(call.model, usage, at, buyer(customer, payer), call.channel, call.line, self.now)

    def _present_payer(self, customer: Customer) -> Payer:
        allowance = allowance_at(self.book, customer.memberships, self.now) if customer.memberships else None
        if not customer.team_id:
            return Payer(customer.wallet_id, inviter=customer.inviter, allowance=allowance)
        return Payer(
            customer.wallet_id,
            customer.team_id,
            customer.team_wallet_id,
            customer.pay_from,
            customer.team_cap_micro,
            customer.team_cap_period,
            customer.inviter,
            allowance,
        )


def _as_it_ends(span: Allowance, customer: Customer) -> Allowance:
    """A held call keeps its span, but the span's end follows any change in the membership's."""
    ends_at = next((vip.ends_at for vip in customer.memberships or () if vip.id == span.membership_id), span.expires_at)
    return replace(span, expires_at=min(span.refills_at, ends_at or span.refills_at))


def buyer(customer: Customer, payer: Payer) -> Buyer:
    return Buyer(customer.id, payer.team_id, customer.discount, customer.memberships)


def present_payer(account: Account) -> Payer:
    callers = Callers([account.pk])
    return callers.payer(callers.customer(account.pk))
