"""The SQL of the gateway's routes: a few statements for a whole batch."""

from datetime import datetime
from decimal import Decimal

import msgspec

from billing.models import Call, ParkedCall, Pending
from common import db
from pricing.pricebook import Vip
from wallets.funds import Key, Payer


class Customer(Payer, kw_only=True):
    team_id: str | None
    discount: Decimal
    suspended: bool
    is_invited: bool
    inviter_is_teammate: bool | None
    memberships: list[Vip] | None


class Known(msgspec.Struct):
    request_id: str


class TeamHold(Known):
    wallet_id: int
    team_id: str
    team_wallet_id: int
    inviter_is_teammate: bool | None


class Parked(Known):
    account_id: str
    occurred_at: datetime


class _NewId(msgspec.Struct):
    id: int


_CUSTOMERS = """
    SELECT id, wallet_id, team_id, pay_from, team_cap_micro, team_cap_period, discount, suspended,
        inviter_id IS NOT NULL AS is_invited,
        CASE WHEN team_id IS NOT NULL THEN (SELECT wallet_id FROM wallets_team WHERE id = account.team_id)
        END AS team_wallet_id,
        CASE WHEN team_id IS NOT NULL AND inviter_id IS NOT NULL
            THEN team_id = (SELECT team_id FROM wallets_account WHERE id = account.inviter_id)
        END AS inviter_is_teammate,
        (SELECT json_agg(vip) FROM pricing_membership vip WHERE account_id = account.id) AS memberships
    FROM wallets_account account WHERE id = ANY({})
"""
_KEYS = "SELECT id, digest, account_id, revoked_at, expires_at, cap_micro, cap_period FROM wallets_apikey WHERE {}"

CUSTOMERS = db.Lookup(Customer, _CUSTOMERS.format("%s::text[]"))
CUSTOMERS_BY_KEY = db.Lookup(
    Customer, _CUSTOMERS.format("ARRAY(SELECT account_id FROM wallets_apikey WHERE digest = ANY(%s::text[]))")
)
KEYS = db.Lookup(Key, _KEYS.format("id = ANY(%s::bigint[])"))
KEYS_BY_DIGEST = db.Lookup(Key, _KEYS.format("digest = ANY(%s::text[])"))
SETTLED = db.Lookup(Known, "SELECT request_id FROM billing_call WHERE request_id = ANY(%s::text[])")
PARKED = db.Lookup(
    Parked, "SELECT request_id, account_id, occurred_at FROM billing_parkedcall WHERE request_id = ANY(%s::text[])"
)
HOLDS_ON_FORMER_TEAMS = db.Lookup(
    TeamHold,
    """
    SELECT request_id, hold.wallet_id, team.id AS team_id, team_wallet_id,
        team.id = (SELECT team_id FROM wallets_account WHERE id = account.inviter_id) AS inviter_is_teammate
    FROM (SELECT * FROM wallets_hold WHERE request_id = ANY(%s::text[]) OFFSET 0) hold,
        LATERAL (SELECT id FROM wallets_team WHERE wallet_id = team_wallet_id OFFSET 0) team,
        LATERAL (SELECT team_id, inviter_id FROM wallets_account WHERE wallet_id = hold.wallet_id OFFSET 0) account
    WHERE team_micro > 0 AND expires_at > statement_timestamp() AND account.team_id IS DISTINCT FROM team.id
    """,
)

INSERT_CALLS = db.insert_sql(Call, omit=())
INSERT_PENDING = db.insert_sql(Pending, omit=("id", "created_at"))
PARK = f"""
    {db.insert_sql(ParkedCall)} ON CONFLICT (request_id) DO UPDATE SET (account_id, model, occurred_at, cause, body)
    = (excluded.account_id, excluded.model, excluded.occurred_at, excluded.cause, excluded.body)
"""
UNPARK = "DELETE FROM billing_parkedcall WHERE request_id = ANY(ARRAY(SELECT json_array_elements_text(%s::json)))"

_decode_ids = msgspec.json.Decoder(list[_NewId]).decode


def new_call_ids(count: int) -> db.Select:
    sql = "SELECT nextval('billing_call_id_seq') AS id FROM generate_series(1, %s::int)"
    return db.Select(sql, [count], _decode_ids)
