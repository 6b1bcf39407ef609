"""Counting the spending caps' meters again, for when the site's days have moved."""

from django.conf import settings
from django.db import connection, transaction

from accounts.models import Account
from common import db
from ledger.books import Books
from wallets.meters import Meters, key_meter, member_meter
from wallets.models import Meter

_SPENDING = """
    SELECT team.wallet_id, key_id, sum(coalesce(latest.paid_team_micro, call.paid_team_micro))::bigint,
        sum(coalesce(latest.paid_personal_micro, call.paid_personal_micro))::bigint,
        (least(occurred_at, settled_at) AT TIME ZONE %s)::date
    FROM billing_call call LEFT JOIN wallets_team team ON team.id = team_id LEFT JOIN LATERAL (
        SELECT * FROM billing_amendment WHERE call_id = call.id ORDER BY number DESC LIMIT 1
    ) latest ON true
    WHERE account_id = %s AND (team_id IS NOT NULL OR key_id IS NOT NULL) GROUP BY 1, 2, 5
"""


def accounts_with_meters() -> list[Account]:
    names = [name.split() for name in Meter.objects.values_list("name", flat=True)]
    by_key = Account.objects.filter(keys__in=[int(name[1]) for name in names if name[0] == "key"])
    return list(
        by_key.union(Account.objects.filter(wallet__in=[int(name[1]) for name in names if name[0] == "member"]))
    )


@transaction.atomic
def recount(account: Account) -> None:
    """The account's settles wait until it is done."""
    Books([account.wallet_id])
    with connection.cursor() as cursor:
        cursor.execute(_SPENDING, [settings.TIME_ZONE, account.pk])
        spending = cursor.fetchall()
    keys = {key_meter(key_id) for _team, key_id, *_rest in spending if key_id}
    meters = Meters.load(keys | {member_meter(account.wallet_id, team) for team, *_rest in spending if team})
    meters.forget()
    for each in spending:
        meters.add_call(account.wallet_id, *each)
    db.write_together([meters.write()])
