import io
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import msgspec
import pytest
from django.core.management import call_command
from django.db import connection, transaction

from billing import audit, nightly
from billing.models import AuditNote
from billing.requests import SettleRequest
from billing.settlement import settle_many
from tests.billing.test_audit import CHECKS, CORRUPTIONS, used  # noqa: F401
from tests.conftest import empty_tables, without_triggers
from tests.site import at_once, pass_time

LONG_AGO = "2026-03-01T12:00:00Z"
IMMUTABLE = ("billing_call", "billing_amendment", "ledger_transfer", "ledger_event")
RULES = dict(zip(CORRUPTIONS, CHECKS, strict=True))


def broken_by(corruption, monkeypatch, rule):
    """What the nightly audit makes of a corruption by that one rule. The corruption is then undone."""
    with monkeypatch.context() as patch, transaction.atomic():
        checks = audit.all_checks()
        version = nightly._version([audit.as_check(check) for check in checks.values()])
        patch.setattr(nightly, "_version", lambda checks: version)
        patch.setattr(audit, "all_checks", lambda: {rule: checks[rule]})
        patch.setattr(nightly, "_WRITERS", "SELECT WHERE false")
        without_triggers(corruption)
        found = nightly.first_broken_rule()
        transaction.set_rollback(True)
    return found


def test_each_check_fails_on_rows_that_it_has_not_seen(used, monkeypatch):  # noqa: F811
    assert {each: broken_by(each, monkeypatch, rule) for each, rule in RULES.items()} == RULES


def test_whatever_can_change_is_still_checked_after_a_clean_night(used, monkeypatch):  # noqa: F811
    used.top_up("1", account="alice")
    used.spend("alice", occurred_at=LONG_AGO)
    pass_time(timedelta(days=3))
    call_command("rebuild_totals", stdout=io.StringIO())
    used.top_up("1", account="alice")
    used.catch_up()
    daily = RULES["UPDATE billing_dailytotal SET counters = '{}'"]
    checkpoints = "Each checkpoint of the books adds what was posted since the one before"
    rules = {each: rule for each, rule in RULES.items() if not any(table in each for table in IMMUTABLE)} | {
        "UPDATE billing_dailytotal SET cost_micro = cost_micro + 1 WHERE date = '2026-03-01'": daily,
        "UPDATE billing_dailytotal SET account = 'bob' WHERE date = '2026-03-01'": daily,
        "DELETE FROM billing_dailytotal WHERE date = '2026-03-01'": daily,
        "UPDATE checkpoints_checkpoint SET sums = '{}' WHERE start < now() - interval '2 days'": checkpoints,
        "DELETE FROM checkpoints_checkpoint WHERE start < now() - interval '2 days'": checkpoints,
    }
    assert nightly.first_broken_rule() is None
    assert {each: broken_by(each, monkeypatch, rule) for each, rule in rules.items()} == rules


@pytest.mark.parametrize(("rows_a_step", "steps_between_merges"), [(1, 3), (1000, 50)])
def test_nights_stay_clean_as_old_calls_are_amended_and_late_ones_arrive(
    used,  # noqa: F811
    monkeypatch,
    rows_a_step,
    steps_between_merges,
):
    monkeypatch.setattr(nightly, "ROWS_A_STEP", rows_a_step)
    monkeypatch.setattr(nightly, "STEPS_BETWEEN_MERGES", steps_between_merges)
    key = used.key("alice")["id"]
    used.give("0.1", account="alice")
    used.top_up("1", account="alice")
    old = used.spend("alice", 30, key_id=key, occurred_at=LONG_AGO)["request_id"]
    assert nightly.first_broken_rule() is None
    used.spend("alice", key_id=key)
    used.spend("alice", key_id=key, occurred_at=LONG_AGO)
    used.ok("PATCH", "/models/cent", {"prices": {"per_call": "0.006"}})
    used.correct(model="cent", collect=True)
    used.refund(old)
    assert nightly.first_broken_rule() is None
    used.catch_up()
    assert nightly.first_broken_rule() is None
    assert not AuditNote.objects.filter(name__in=["payments", "sources", "shortfalls"])


def test_a_call_is_read_on_one_night_only_and_by_every_full_audit(used):  # noqa: F811
    call_command("audit", "--nightly", stdout=io.StringIO())
    call_command("audit", "--full", stdout=io.StringIO())
    without_triggers("UPDATE billing_call SET cost_lines = 'call 1 0.5'")
    assert list(nightly.findings()) == []
    assert used.audit() == ["Each call's lines come to its cost and to what was due"]
    empty_tables()


def test_a_wrong_call_is_reported_every_night(used):  # noqa: F811
    without_triggers("UPDATE billing_call SET cost_lines = 'call 1 0.5'")
    for _night in range(2):
        assert [finding.rule for finding in nightly.findings() if finding.faults] == used.audit() != []
    empty_tables()


def test_wrong_notes_raise_no_alarm_and_are_made_again(used):  # noqa: F811
    assert nightly.first_broken_rule() is None
    AuditNote.objects.filter(name="wallets").delete()
    assert nightly.first_broken_rule()
    assert not any(finding.faults for finding in nightly.findings())
    assert nightly.first_broken_rule() is None


def test_a_call_that_commits_after_a_later_one_is_not_passed_over(site, monkeypatch):
    monkeypatch.setattr(nightly, "LONGEST_WAIT_SECONDS", 0.1)
    site.account("alice", "1"), site.account("bob", "1")
    settled, commit = threading.Event(), threading.Event()

    def slowly():
        with transaction.atomic():
            settle_many([msgspec.convert(site.call("alice"), SettleRequest)])
            settled.set()
            commit.wait(30)
        connection.close()

    with ThreadPoolExecutor(1) as thread:
        thread.submit(slowly)
        settled.wait(30)
        site.spend("bob")
        meanwhile = nightly.first_broken_rule()
        commit.set()
    assert (meanwhile, nightly.first_broken_rule()) == (None, None)


def test_nightly_audits_are_clean_beside_traffic_and_each_other(used):  # noqa: F811
    used.top_up("9", team="acme")
    traffic = [lambda: used.refund(used.spend("alice")["request_id"]) and None] * 8
    assert not any(at_once(lambda job: job(), [nightly.first_broken_rule, used.catch_up, *traffic] * 3))
