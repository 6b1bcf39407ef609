import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime

import pytest
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F

from accounts.owners import find_account
from notices import deliveries, feed, outbox
from notices.audit import CHECKS
from notices.models import Delivery, Unread
from notices.tasks import find_notices, forget_old_notices, send_notices
from tests.notices.servers import is_genuine, one_round, receiving, skip_the_wait
from tests.site import at_once
from wallets.topups import top_up


def references(receiver):
    return [event["reference"] for body in receiver.accepted for event in body["events"]]


def pay(site, reference):
    site.ok("POST", "/topups", {"account": "alice", "amount": "1", "reference": reference})


@pytest.fixture(autouse=True)
def alice(site):
    site.account("alice")


@contextmanager
def uncommitted_top_up(account, reference, *, roll_back=False):
    written, finish = threading.Event(), threading.Event()

    @transaction.atomic
    def write(_):
        top_up(find_account(account), 1, reference, "tests")
        written.set()
        finish.wait(30)
        transaction.set_rollback(roll_back)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(at_once, write, [None])
        assert written.wait(30)
        yield
        finish.set()


def test_top_ups_and_overdraws_arrive_signed_once_with_the_ids_of_the_log(site, receiver):
    pay(site, "收据-1")
    site.spend("alice", 150, request_id="big")
    one_round()
    one_round()
    assert [body["type"] for body in receiver.accepted] == ["wallet.topup", "billing.overdraw"]
    [paid], [overdrawn] = (body["events"] for body in receiver.accepted)
    assert (paid["account"], paid["amount"], paid["reference"]) == ("alice", "1.000000", "收据-1")
    [logged] = site.rows("/events?type=billing.overdraw")
    assert overdrawn == {name: logged[name] or None for name in overdrawn}
    assert (overdrawn["request_id"], overdrawn["amount"]) == ("big", "0.500000")


def test_the_documented_check_refuses_an_altered_or_stale_request(site, receiver, monkeypatch):
    site.ok("POST", f"{receiver.path}/test")
    one_round()
    [(headers, body)] = receiver.requests
    assert is_genuine(receiver.secret, headers, body)
    assert not is_genuine(receiver.secret, headers, body + b" ")
    assert not is_genuine(receiver.secret, {}, body)
    with monkeypatch.context() as later:
        later.setattr(time, "time", lambda: int(headers["webhook-timestamp"]) + 301)
        assert not is_genuine(receiver.secret, headers, body)


def test_an_event_that_commits_after_a_later_one_is_still_sent(site, receiver):
    with uncommitted_top_up(site.account("bob"), "slow"):
        pay(site, "quick")
        one_round()
        one_round()
        assert references(receiver) == ["quick"]
    one_round()
    one_round()
    assert references(receiver) == ["quick", "slow"]
    assert Unread.objects.count() == 1


def test_a_gap_is_forgotten_in_time_but_never_before_it_was_read_again(site, receiver):
    with uncommitted_top_up(site.account("bob"), "undone", roll_back=True):
        pay(site, "first")
    with uncommitted_top_up("bob", "slow"):
        pay(site, "second")
        one_round()
    Unread.objects.update(since=F("since") - feed.GAP_KEPT_FOR)
    one_round()
    assert references(receiver) == ["first", "second", "slow"]
    assert Unread.objects.count() == 1


def test_a_failing_delivery_backs_off_is_given_up_and_can_be_resent_unchanged(site, receiver):
    receiver.status = 500
    pay(site, "r")
    for wait in outbox.RETRY_AFTER:
        one_round()
        one_round()
        [delivery] = site.rows("/webhook-deliveries?state=pending")
        last, next_time = (datetime.fromisoformat(delivery[f"{which}_attempt_at"]) for which in ("last", "next"))
        assert next_time - last == wait
        skip_the_wait()
    one_round()
    [delivery] = site.rows("/webhook-deliveries?state=failed")
    assert delivery["attempts"] == len(receiver.requests) == 10 and "HTTP 500" in delivery["error"]

    receiver.status = 200
    site.ok("POST", f"/webhook-deliveries/{delivery['id']}/resend")
    one_round()
    assert references(receiver) == ["r"]
    assert len({(headers["webhook-id"], body) for headers, body in receiver.requests}) == 1


def test_a_flood_of_overdraws_goes_in_batches_behind_other_events(site, receiver, monkeypatch):
    monkeypatch.setattr(feed, "EVENTS_A_STEP", 400)
    site.ok("POST", "/settle/batch", {"calls": [site.call("alice") for _ in range(1000)]})
    pay(site, "r")
    at_once(lambda _: feed.collect(), range(4))
    one_round()
    sizes = [len(body["events"]) for body in receiver.accepted]
    assert (receiver.accepted[0]["type"], max(sizes), sum(sizes)) == ("wallet.topup", 200, 1001) and len(sizes) <= 7
    assert len({event["id"] for body in receiver.accepted for event in body["events"]}) == 1001


def test_a_failing_webhook_costs_one_attempt_a_round_and_stops_no_other(site, receiver):
    receiver.status = 302
    with receiving(site) as healthy:
        for reference in "abc":
            pay(site, reference)
            find_notices()
        send_notices()
        assert (len(receiver.requests), references(healthy)) == (1, ["a", "b", "c"])


def test_a_receiver_that_hangs_holds_one_thread(site, receiver):
    reached, release = threading.Event(), threading.Event()
    receiver.before_answering = lambda request: (reached.set(), release.wait(30))
    pay(site, "first")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(at_once, lambda _: one_round(), [None])
        assert reached.wait(30)
        pay(site, "second")
        at_once(lambda _: one_round(), range(4))
        assert (len(receiver.requests), Delivery.objects.count()) == (1, 2)
        release.set()
    one_round()
    assert references(receiver) == ["first", "second"]


def test_a_receiver_that_answers_a_byte_at_a_time_is_cut_off(site, receiver, monkeypatch):
    def drip(request):
        with suppress(OSError):
            request.wfile.write(b"HTTP/1.1 200 OK\r\nSlow: ")
            for _ in range(500):
                request.wfile.write(b".")
                time.sleep(0.02)
            request.wfile.write(b"\r\nContent-Length: 0\r\n\r\n")
        request.send_response = request.send_header = request.end_headers = lambda *args: None
        request.close_connection = True

    monkeypatch.setattr(deliveries, "TIMEOUT_SECONDS", 0.3)
    receiver.before_answering = drip
    pay(site, "r")
    one_round()
    assert Delivery.objects.get().error == "TimeoutError"


def test_a_webhook_gets_only_its_types_from_its_creation_on_and_catches_up_after_a_pause(site):
    pay(site, "before")
    with receiving(site, types=["wallet.topup"], paused=True) as receiver:
        pay(site, "after")
        site.spend("alice", 500)
        one_round()
        assert receiver.requests == []
        site.ok("PATCH", receiver.path, {"paused": False})
        one_round()
        assert references(receiver) == ["after"]
        assert site.send("DELETE", receiver.path).status_code == 204
        assert site.rows("/webhook-deliveries") == []


def test_a_secret_is_shown_once_can_be_replaced_and_stays_out_of_the_log(site, receiver):
    old, new = receiver.secret, site.ok("POST", f"{receiver.path}/secret")["secret"]
    site.ok("PATCH", receiver.path, {"url": f"{receiver.url}2"})
    pay(site, "r")
    one_round()
    assert "HTTP 401" in Delivery.objects.get().error
    receiver.secret = new
    skip_the_wait()
    one_round()
    assert references(receiver) == ["r"]
    log = site.send("GET", "/events").text
    assert old not in log and new not in log + site.send("GET", "/webhooks").text and "private" not in log


@pytest.mark.parametrize("url", ["hook", "ftp://127.0.0.1/", "http://", "http://127.0.0.1:99999/", "http://a b/"])
def test_an_address_that_cannot_work_is_refused(site, url):
    assert site.refused("POST", "/webhooks", {"url": url}) == (400, "invalid_request", "url")


def test_old_deliveries_are_forgotten_unless_they_still_wait(site, receiver):
    for status, reference in [(200, "sent"), (500, "waiting")]:
        receiver.status = status
        pay(site, reference)
        one_round()
    Delivery.objects.update(created_at=F("created_at") - outbox.KEPT_FOR)
    forget_old_notices()
    assert Delivery.objects.get().state == "pending"


def test_the_audit_sees_an_event_that_was_queued_twice(site, receiver):
    pay(site, "r")
    find_notices()
    Unread.objects.update(first_id=F("first_id") - 1)
    find_notices()
    assert site.audit() == list(CHECKS)
    Delivery.objects.all().delete()


def test_a_paused_webhook_gets_its_test_and_its_events_go_on_waiting(site, receiver, client):
    pay(site, "r")
    find_notices()
    site.ok("PATCH", receiver.path, {"paused": True})
    site.ok("POST", f"{receiver.path}/test")
    one_round()
    assert [body["type"] for body in receiver.accepted] == ["webhook.test"]
    waiting = Delivery.objects.get(state="pending")
    client.force_login(User.objects.create_superuser("root"), "django.contrib.auth.backends.ModelBackend")
    page = client.post(f"/admin/notices/delivery/{waiting.pk}/resend/", follow=True).text
    assert "once its webhook is resumed" in page and "within seconds" not in page


def test_credits_repayments_and_payouts_arrive_as_top_ups_do(site, receiver):
    sent = [
        ("topups", "50", {"on_credit": True}),
        ("repayments", "50", {}),
        ("payouts", "20", {"note": "bank"}),
        ("credits", "5", {}),
    ]
    for route, amount, fields in sent:
        site.ok("POST", f"/{route}", {"account": "alice", "amount": amount, "reference": route, **fields})
    one_round()
    assert {
        body["type"]: (event["reference"], event["amount"]) for body in receiver.accepted for event in body["events"]
    } == {
        "wallet.topup": ("topups", "50.000000"),
        "wallet.repayment": ("repayments", "50.000000"),
        "wallet.payout": ("payouts", "-20.000000"),
        "wallet.credit": ("credits", "5.000000"),
    }
