from collections import Counter
from datetime import UTC, datetime
from importlib import import_module

from django.apps import apps
from django.db import connection
from hypothesis import given, settings
from hypothesis import strategies as st

from pricing.buyers import Vip
from pricing.memberships import timeline
from sales.purchases import schedule
from sales.purchases.models import Purchase
from tests.sales.payments.test_admin import operator
from tests.sales.test_purchases import DAY, alice, buy, span  # noqa: F401
from tests.site import at_once


def undo(site, purchase):
    return site.send("POST", f"/purchases/{purchase['id']}/undo", {"reason": "bought by mistake"})


def spans(site):
    return {row["id"]: span(row) for row in site.rows("/purchases")}


def test_an_undoing_returns_the_price_once_and_puts_postponed_plans_back(site, alice):  # noqa: F811
    first, renewal = buy(site, alice, "max"), buy(site, alice, "max")
    site.top_up("10", account="alice")
    mistake = buy(site, alice, start_now=True)
    assert Counter(at_once(lambda _: undo(site, mistake).status_code, range(4))) == {201: 1, 200: 3}
    assert site.balance("alice") == 30
    assert [spans(site)[kept["id"]] for kept in (first, renewal)] == [span(first), span(renewal)]
    assert [bool(row["undone_at"]) for row in site.rows("/purchases", token=alice)] == [True, False, False]
    assert "purchase,30.000000,30.000000" in site.send("GET", "/statement.csv", token=alice).text
    assert site.spend("alice", 100)["due"] == "0.500000"


def test_a_purchase_that_waited_behind_the_undone_one_starts_at_once(site, alice):  # noqa: F811
    mistake, queued = buy(site, alice), buy(site, alice, "max")
    undo(site, mistake)
    start, end = spans(site)[queued["id"]]
    assert (end - start, site.ok("GET", "/me", token=alice)["vip"]["plan"]) == (10 * DAY, "max")


def test_the_admin_shows_what_will_be_left_and_then_undoes_in_one_step(site, alice):  # noqa: F811
    kept, mistake = buy(site, alice, "max"), buy(site, alice, start_now=True)
    path, finance = f"/admin/purchases/purchase/{mistake['id']}/undo/", operator("view_purchase", "add_undoing")
    assert operator("view_purchase").post(path, {"reason": "asked"}).status_code == 403
    assert kept["ends_at"][:19].replace("T", " ") in finance.get(path).text
    assert site.balance("alice") == 80
    assert "¥30.00 is back in the wallet" in finance.post(path, {"reason": "asked"}, follow=True).text
    assert site.balance("alice") == 110


@settings(max_examples=300, derandomize=True)
@given(st.lists(st.tuples(st.integers(1, 5), st.booleans()), min_size=1, max_size=5), st.data())
def test_whichever_purchases_are_undone_the_others_keep_their_days_and_leave_no_gap(orders, data):
    now, held, postponed = datetime(2030, 1, 1, tzinfo=UTC), {}, {}
    for id, (days, start_now) in enumerate(orders):
        start, moved = schedule.first_opening(list(held.values()), now, days * DAY), []
        if start_now and start > now:
            start, moved = now, schedule.postponed(held.values(), now, start, days * DAY)
        held |= {vip.id: vip for vip in [*moved, Vip(id, id, start, start + days * DAY)]}
        postponed[id] = {vip.id for vip in moved}
    left = {id: days * DAY for id, (days, _) in enumerate(orders)}
    for id in data.draw(st.permutations(list(left))):
        live, later = [vip for vip in held.values() if vip.ends_at > now], range(id + 1, len(orders))
        after = schedule.without(live, now, id, left.pop(id), postponed_ids=postponed[id], queued_ids=later)
        held = {vip.id: vip for vip in after}
        ahead = timeline(after, now)
        assert {stretch.plan_id: stretch.ends_at - stretch.starts_at for stretch in ahead} == left
        assert [stretch.starts_at for stretch in ahead] == [now, *(stretch.ends_at for stretch in ahead)][:-1]


def test_what_an_older_purchase_postponed_is_found_in_the_log(site, alice):  # noqa: F811
    for fields in ({}, {}, {"plan": "max", "start_now": True}, {}):
        buy(site, alice, **fields)
    links = Purchase.postponed.through.objects
    recorded = set(links.values_list("purchase", "membership"))
    links.all().delete()
    with connection.schema_editor() as editor:
        import_module("sales.purchases.migrations.0002_undoing").find_postponed(apps, editor)
    assert set(links.values_list("purchase", "membership")) == recorded and len(recorded) == 2
