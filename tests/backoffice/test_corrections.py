import re
from decimal import Decimal

from billing import corrections
from billing.models import Correction
from billing.tasks import finish_corrections
from tests.backoffice.staff import Form, asks_first, errors_of, links_of, staff, text_of
from tests.console.pages import text
from tests.console.signin import signed_in

ADD = "/admin/billing/correction/add/"
MILLION_IN = {"prompt_tokens": 10**6}


def set_price(site, yuan):
    site.ok("PATCH", "/models/cent", {"prices": {"per_call": yuan}})


def offered(page):
    return [link for link in links_of(page) if link.startswith(ADD)]


def test_a_models_page_leads_to_a_correction_that_is_previewed_by_customer_and_done_once(site):
    finance, model = staff("finance"), "/admin/pricing/pricedmodel/cent/change/"
    site.spend(site.account("alice", "9"), 100), site.spend(site.account("bob", "9"), 300)
    assert not offered(finance.get(model))
    set_price(site, "0.005")
    assert not offered(staff("support").get(model))
    [url] = offered(finance.get(model))
    form = Form(finance, url)
    asked = form.previewed(reason="mistyped")
    assert "bob 1 ¥1.50 ¥0.00 -¥1.50 alice 1 ¥0.50 ¥0.00 -¥0.50" in text_of(asked.response)
    assert site.balance("bob") == 6
    assert "Calls changed 2 Examined 2 of 2 Returned ¥2.00" in text_of(asked.save())
    asked.save(), form.save(reason="mistyped")
    assert (site.balance("bob"), Correction.objects.count()) == (Decimal("7.5"), 1)
    assert "Finished cent 2 ¥2.00" in text_of(finance.get("/admin/billing/correction/"))
    assert "No call would change." in Form(finance, url).previewed(reason="again").response.text


def test_the_correction_of_a_models_first_price_reaches_the_calls_that_were_dated_before_it(site, root):
    site.spend(site.account("alice", "9"), 100, occurred_at="2026-03-02T12:00:00+08:00")
    site.catch_up()
    set_price(site, "0.005")
    [url] = offered(root.get("/admin/pricing/pricedmodel/cent/change/"))
    assert "Returned ¥0.50" in text_of(Form(root, url).save(reason="mistyped"))


def test_a_price_that_changes_after_the_preview_is_previewed_anew(site, root):
    site.spend(site.account("alice", "9"), 100)
    set_price(site, "0.005")
    asked = Form(root, ADD).previewed(model="cent", reason="mistyped")
    set_price(site, "0.001")
    again = asked.send()
    assert asks_first(again) and "Returned ¥0.90" in text_of(again) and site.balance("alice") == 8


def test_a_wrong_model_or_period_is_named(site, root):
    form = Form(root, ADD)
    assert errors_of(form.send(model="nothing", reason="r")) == ["No price is set for the model 'nothing'."]
    assert errors_of(form.send(end="2020-01-01T00:00", reason="r")) == ["The period ends before it starts."]


def test_a_large_correction_says_how_much_was_previewed_and_shows_its_progress(site, root, monkeypatch):
    monkeypatch.setattr(corrections, "CALLS_A_BATCH", 2)
    for name in "SECONDS_TO_PREVIEW", "SECONDS_BEFORE_PROGRESS":
        monkeypatch.setattr(f"backoffice.calls.corrections.{name}", 0)
    site.account("alice", "9")
    for _ in range(5):
        site.spend("alice", 100)
    set_price(site, "0.005")
    asked = Form(root, ADD).previewed(model="cent", reason="mistyped")
    assert "only the first 2 of 5 calls" in asked.response.text
    page = asked.send()
    assert "Under way: 40%" in text_of(page) and page["Refresh"]
    finish_corrections()
    page = root.get(page.request["PATH_INFO"])
    assert "Examined 5 of 5 Returned ¥2.50" in text_of(page) and "Refresh" not in page


def test_unpriced_calls_lead_to_a_correction_once_they_have_a_price_and_then_leave_the_dashboard(site, root):
    site.account("alice", "99")
    site.spend("alice", model="card", usage=MILLION_IN, units={"tool.file_search": 2})
    site.correct(model="card")  # too early to change anything
    assert "card has no price for tool.file_search 1" in text_of(root.get("/admin/")) and not offered(
        root.get("/admin/")
    )
    site.ok("PATCH", "/models/card", {"prices": {"input_text": "2", "output_text": "8", "tool.file_search": "0.5"}})
    [url] = offered(root.get("/admin/"))
    assert "Collected ¥1.00" in text_of(Form(root, url).save(reason="The search was not billed."))
    assert site.balance("alice") == 96
    assert not re.search("unpriced|no price|file_search", text_of(root.get("/admin/")))


def test_the_customers_log_marks_corrected_and_partly_refunded_calls(site):
    site.account("alice", "9")
    for request_id in "whole", "part", "corrected":
        site.spend("alice", 100, request_id=request_id)
    site.refund("whole")
    site.ok("POST", "/calls/part/refund", {"reason": "cut short", "amount": "0.1", "reference": "r"})
    set_price(site, "0.005")
    site.correct(model="cent")
    log = text(signed_in("alice").get("/console/calls"))
    assert re.findall("Corrected|Partly refunded|Refunded", log) == ["Corrected", "Partly refunded", "Refunded"]
