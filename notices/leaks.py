"""Noticing a key that may have leaked: it spends far beyond its habit, or has reached its cap.

A round reads the meters that settlement keeps anyway, once for each kind of notice. It reads no calls, and reads a
key's history about once on each day that the key spends enough to matter.
"""

from collections import Counter
from datetime import timedelta
from typing import Any, NamedTuple

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.models import Account, ApiKey, Login
from common.days import start_of
from ledger import events
from ledger.models import Event
from ledger.money import MICRO, format_yuan
from notices.letters import Letter
from notices.models import CAP_REACHED, SURGE, Alert, Email, KeyHabit, ReachedCap

# A key's habit is the busiest of its last days of use, however long ago they were.
DAYS_IN_A_HABIT = 30
FEWEST_DAYS_IN_A_HABIT = 3
TIMES_THE_HABIT = 5
SMALLEST_SURGE_MICRO = 50 * MICRO
# A call that the rest of a cap cannot cover is refused, so spending often stops just short of it.
CAP_IS_REACHED_ABOVE = "0.99"

MAX_KEYS_A_STEP = 500
MAX_STEPS_A_ROUND = 20
CAP_EMAILS_A_DAY = 10  # to one account

# Since yesterday, so that the last seconds before midnight are not missed.
_METERS_IN_USE = """
    SELECT *, CASE WHEN name LIKE 'key %%' THEN substr(name, 5)::bigint END AS key_id
    FROM wallets_meter WHERE day >= %(yesterday)s AND day_micro > 0
"""
# A stored habit only picks the suspects. They are judged by the totals as they are now, which may have been late.
_SUSPECTS = f"""
    WITH suspect AS (
        SELECT key_id, meter.day, day_micro FROM ({_METERS_IN_USE}) meter
        JOIN wallets_apikey key ON key.id = key_id AND revoked_at IS NULL
        LEFT JOIN notices_keyhabit known USING (key_id)
        WHERE day_micro >= {SMALLEST_SURGE_MICRO} AND (
            known.day IS DISTINCT FROM meter.day OR (NOT is_told AND day_micro > {TIMES_THE_HABIT} * habit_micro)
        ) LIMIT %(step)s
    )
    SELECT key_id, day, day_micro, (
        SELECT max(spent)::bigint FROM (
            SELECT sum(charged_micro - refunded_micro) AS spent FROM billing_dailytotal
            WHERE key_id = suspect.key_id AND key_id <> 0 AND date < suspect.day
            GROUP BY date ORDER BY date DESC LIMIT {DAYS_IN_A_HABIT}
        ) days HAVING count(*) >= {FEWEST_DAYS_IN_A_HABIT}
    ) FROM suspect
"""
_AT_THEIR_CAP = f"""
    SELECT key_id, period.since, period.spent_micro, key.cap_micro, key.cap_period FROM ({_METERS_IN_USE}) meter
    JOIN wallets_apikey key ON key.id = key_id AND revoked_at IS NULL AND cap_micro > 0
    LEFT JOIN notices_reachedcap told USING (key_id), LATERAL (
        SELECT CASE key.cap_period WHEN 'daily' THEN day WHEN 'monthly' THEN date_trunc('month', day)::date END,
            CASE key.cap_period WHEN 'daily' THEN day_micro WHEN 'monthly' THEN month_micro ELSE lifetime_micro END
    ) period (since, spent_micro)
    WHERE period.spent_micro > key.cap_micro * {CAP_IS_REACHED_ABOVE} AND (
        told.key_id IS NULL OR told.since IS DISTINCT FROM period.since
        OR (key.cap_micro > told.cap_micro AND period.spent_micro > told.spent_micro)
    ) LIMIT %(step)s
"""


class Finding(NamedTuple):
    key_id: int
    spent_micro: int
    detail: dict[str, Any]


def find() -> None:
    for step in (_find_surges, _find_reached_caps):
        for _step in range(MAX_STEPS_A_ROUND):
            if step() < MAX_KEYS_A_STEP:
                break


@transaction.atomic
def _find_surges() -> int:
    habits, findings = [], []
    for key_id, day, spent_micro, habit_micro in _read(_SUSPECTS):
        is_surge = habit_micro is not None and spent_micro > TIMES_THE_HABIT * habit_micro
        habits.append(KeyHabit(key_id=key_id, day=day, habit_micro=habit_micro, is_told=is_surge))
        if is_surge:
            findings.append(Finding(key_id, spent_micro, {"date": day, "habit": format_yuan(habit_micro)}))
    _store(habits, "day", "habit_micro", "is_told")
    for event, account in _log(SURGE, findings):
        _queue_email(event, account)
    return len(habits)


@transaction.atomic
def _find_reached_caps() -> int:
    reached, findings = [], []
    for key_id, since, spent_micro, cap_micro, period in _read(_AT_THEIR_CAP):
        reached.append(ReachedCap(key_id=key_id, since=since, cap_micro=cap_micro, spent_micro=spent_micro))
        findings.append(Finding(key_id, spent_micro, {"cap": format_yuan(cap_micro), "cap_period": period}))
    if not reached:
        return 0
    _store(reached, "since", "cap_micro", "spent_micro")
    today = Event.objects.filter(type=CAP_REACHED, occurred_at__gte=start_of(timezone.localdate()))
    owners = ApiKey.objects.filter(pk__in=[finding.key_id for finding in findings]).values("account")
    told_today = Counter(today.filter(account__in=owners).values_list("account", flat=True))
    for event, account in _log(CAP_REACHED, findings):
        told_today[account.pk] += 1
        if told_today[account.pk] <= CAP_EMAILS_A_DAY:
            _queue_email(event, account)
    return len(reached)


def _read(sql: str) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, {"yesterday": timezone.localdate() - timedelta(days=1), "step": MAX_KEYS_A_STEP})
        return cursor.fetchall()


def _store(rows: list[Any], *fields: str) -> None:
    if rows:
        type(rows[0]).objects.bulk_create(rows, update_conflicts=True, unique_fields=["key"], update_fields=fields)


def _log(type: str, findings: list[Finding]) -> list[tuple[Event, Account]]:
    # Locked, so that an account which is being closed does not get a key's name back in the log.
    live = ApiKey.objects.filter(revoked_at=None).select_for_update(of=["self"], no_key=True).order_by("pk")
    keys = live.select_related("account").in_bulk([finding.key_id for finding in findings])
    logged = []
    for key_id, spent_micro, detail in findings:
        if key := keys.get(key_id):
            named = {"key": key, "key_id": key_id} | detail
            event = events.log(type, "", account=key.account_id, amount_micro=spent_micro, detail=named)
            logged.append((event, key.account))
    return logged


def _queue_email(event: Event, account: Account) -> None:
    if settings.EMAIL_IS_SET_UP and account.email:
        Email.objects.create(event=event, recipient=account.email, language=_language_of(account))


def _language_of(account: Account) -> str:
    """That of the last sign-in to the console, or else of the balance alert."""
    signed_in = Login.objects.filter(account=account).values_list("language", flat=True)
    chosen = Alert.objects.filter(wallet=account.wallet_id).values_list("language", flat=True)
    return signed_in.first() or chosen.first() or settings.LANGUAGE_CODE


def write(event: Event) -> Letter:
    detail: dict[str, Any] = event.detail or {}
    context = detail | {"account": event.account, "spent_micro": event.amount_micro}
    if event.type == SURGE:
        return _("One of your API keys is spending far more than usual"), "notices/key_surge.txt", context
    return _("One of your API keys has reached its spending cap"), "notices/key_cap_reached.txt", context
