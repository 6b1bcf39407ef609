from decimal import Decimal

from billing.models import ParkedCall
from pricing.services import create_model
from tests.backoffice.staff import Form, asks_first, errors_of, links_of, text_of

PARKED = "/admin/billing/parkedcall/"


def action(client, slug, page=PARKED, **filters):
    """The form behind a page's button."""
    [url] = [link for link in links_of(client.get(page, filters)) if link.startswith(f"{PARKED}{slug}/")]
    return Form(client, url)


def test_parked_calls_are_settled_once_they_have_a_price(site, root):
    site.spend(site.account("alice", "1"), 2, 422, model="new")
    assert "Set its price" in text_of(root.get(PARKED))
    unpriced = action(root, "settle")
    assert "Calls to charge 0 Due ¥0.00 Still without a price 1" in text_of(unpriced.response)
    Form(root, "/admin/pricing/pricedmodel/add/?name=new").save(per_call="0.25")
    assert asks_first(unpriced.send()) and site.balance("alice") == 1  # nobody has seen this amount yet
    assert "Settled: 1. Still parked: 0." in action(root, "settle").send().text
    assert site.balance("alice") == Decimal("0.5")


def test_settling_keeps_to_the_filter_and_shows_the_count_and_the_amount_first(site, root):
    site.account("alice", "10")
    for model in "new", "new", "other":
        site.spend("alice", 2, 422, model=model)
    for model in "new", "other":
        create_model(model, "tests", prices={"per_call": "0.25"})
    settle = action(root, "settle", model="new")
    assert "Model new" in text_of(settle.response) and "Calls to charge 2 Due ¥1.00" in text_of(settle.response)
    assert "Settled: 2." in settle.send().text
    assert (site.balance("alice"), ParkedCall.objects.get().model) == (9, "other")


def test_one_parked_call_is_charged_as_another_model_from_its_page(site, root):
    site.spend(site.account("alice", "1"), 2, 422, model="cnet", request_id="r")
    site.spend("alice", 5, 422, model="cnet")
    form = action(root, "remodel", f"{PARKED}r/change/")
    assert "nothing" in errors_of(form.send(as_model="nothing"))[0]
    asked = form.previewed(as_model="cent")
    assert "Calls to charge 1 Due ¥0.02" in text_of(asked.response)
    asked.save()
    assert (site.balance("alice"), ParkedCall.objects.count()) == (Decimal("0.98"), 1)
    assert "cnet · Calls 1 · Charge as cent" in text_of(root.get("/admin/ledger/event/"))


def test_a_write_off_takes_the_calls_that_were_shown_and_no_later_one(site, root):
    site.spend(site.account("alice", "1"), status=422, model="test", request_id="shown")
    asked = action(root, "write_off", model="test").previewed(reason="our own trial")
    assert "Calls to write off 1" in text_of(asked.response)
    site.spend("alice", status=422, model="test", request_id="later")
    assert "Written off: 1." in asked.send().text
    assert "shown" not in text_of(root.get(PARKED)) and "later" in text_of(root.get(PARKED))
    assert "root our own trial" in text_of(root.get(PARKED, {"written_off": "on"}))
    assert "Parked calls 1" in text_of(root.get("/admin/"))
