import csv

import pytest
from django.contrib.auth.models import User
from playwright.sync_api import expect

from notices.models import Alert
from tests.console.signin import sign_in
from tests.notices.servers import Receiver, one_round, serving
from tests.site import at_once


def a_workers_round():
    at_once(lambda _: one_round(), [None])  # in a thread, since Playwright has this one's event loop


@pytest.fixture
def operator(new_page):
    User.objects.create_superuser("root", password="correct horse")
    page = new_page()
    page.goto("/admin/")
    page.fill("[name=username]", "root")
    page.fill("[name=password]", "correct horse")
    page.keyboard.press("Enter")
    page.wait_for_url("/admin/")
    return page


def press(page, text):
    page.locator(".zf-button", has_text=text).click()


def test_codes_go_from_the_operators_file_to_a_plan_and_a_leak_is_withdrawn(site, operator, page):
    site.ok("POST", "/plans", {"name": "Pro", "multiplier": "0.8", "price": "30"})
    operator.goto("/admin/redemption/batch/add/")
    operator.fill("[name=amount_micro]", "70")
    operator.fill("[name=count]", "3")
    expect(operator.locator("[name=kind]:checked")).to_have_count(0)
    operator.get_by_label("Sold.").check()
    press(operator, "Make codes")
    with operator.expect_download() as download:
        press(operator, "Download CSV")
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [row["amount"] for row in rows] == ["70.000000"] * 3
    operator.reload()
    assert rows[0]["code"] not in operator.content() and len(site.rows("/redemption-batches")) == 1

    def redeem(code):
        page.goto("/console/redeem")
        page.fill("[name=code]", code)
        page.keyboard.press("Enter")

    sign_in(page, site.account("alice"))
    redeem(rows[0]["code"].lower())
    expect(page.get_by_role("status")).to_contain_text("¥70.00 was added")
    page.goto("/console/vip")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Buy").click()
    expect(page.get_by_role("button", name="Renew", exact=True)).to_be_visible()
    assert site.balance("alice") == 40

    press(operator, "Withdraw")
    operator.locator("button.danger").click()
    expect(operator.get_by_text("Codes withdrawn: 2.")).to_be_visible()
    redeem(rows[1]["code"])
    expect(page.locator(".errorlist")).to_contain_text("withdrawn")
    operator.goto(f"/admin/redemption/code/?hint={rows[0]['code'][-4:].lower()}")
    expect(operator.locator(".zf tbody tr")).to_contain_text(["alice"])
    operator.goto("/admin/purchases/purchase/")
    expect(operator.locator(".zf tbody tr")).to_contain_text(["Pro"])


def test_a_member_is_warned_before_paying_for_a_plan_that_is_dearer_than_their_own(site, page):
    site.ok("POST", "/plans", {"name": "Half", "multiplier": "0.5", "price": "90"})
    site.ok("POST", "/plans", {"name": "Eighty", "multiplier": "0.8", "price": "30"})
    site.ok("POST", "/memberships", {"account": site.account("alice", "100"), "plan": "Half"})
    sign_in(page, "alice")
    page.goto("/console/vip")
    expect(page.locator("form", has_text="cost more than you pay now").get_by_role("heading")).to_have_text("Eighty")
    questions = []
    page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.dismiss()))
    page.get_by_role("button", name="Buy").click()
    assert "cost more than you pay now" in questions[0] and site.balance("alice") == 100


def test_an_operator_sets_up_a_webhook_and_an_alert_and_resends_what_failed(site, operator):
    site.account("alice", "10")
    with serving(Receiver, requests=[], accepted=[], status=500, before_answering=lambda request: None) as receiver:
        operator.goto("/admin/notices/webhook/add/")
        operator.fill("[name=url]", f"http://127.0.0.1:{receiver.port}/")
        press(operator, "Add a webhook")
        receiver.secret = operator.locator(".zf-secret").inner_text()
        press(operator, "Done")
        press(operator, "Edit")
        operator.get_by_label("Overdraw").uncheck()
        press(operator, "Save")
        expect(operator.get_by_text("Credit granted · Low balance · Payout · Repayment · Top-up")).to_be_visible()

        operator.goto("/admin/notices/alert/add/")
        operator.fill("[name=account]", "alice")
        operator.fill("[name=threshold_micro]", "5")
        press(operator, "Set an alert")
        expect(operator.locator(".zf tbody tr")).to_contain_text(["alice"])
        site.spend("alice", 2000)
        a_workers_round()

        operator.goto("/admin/notices/delivery/")
        expect(operator.locator(".zf tbody tr")).to_contain_text(["HTTP 500"])
        receiver.status = 200
        operator.locator(".zf tbody a").first.click()
        press(operator, "Send again")
        operator.locator("button.primary").click()
        expect(operator.get_by_text("within seconds")).to_be_visible()
        a_workers_round()
        assert [body["type"] for body in receiver.accepted] == ["wallet.low_balance"]

    operator.goto(f"/admin/notices/alert/{Alert.objects.get().pk}/edit/")
    operator.fill("[name=threshold_micro]", "")
    press(operator, "Save")
    expect(operator.get_by_text("Saved.")).to_be_visible()
    assert not Alert.objects.exists()
