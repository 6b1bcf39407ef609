from tests.backoffice.staff import Form, links_of, staff, text_of
from tests.console.pages import text
from tests.console.signin import signed_in

USAGE = {"prompt_tokens": 10**6}


def test_the_dashboard_names_what_is_unpriced_until_its_link_has_added_the_price(site, root):
    site.account("alice", "99")
    for units in {"tool.file_search": 1}, {}:
        site.spend("alice", model="card", usage=USAGE | {"service_tier": "flex"}, units=units)
    dashboard = root.get("/admin/")
    assert "card has no price for service_tier=flex 2 card has no price for tool.file_search 1" in text_of(dashboard)
    assert not [link for link in links_of(staff("support").get("/admin/")) if "?add=" in link]

    tier, tool = (link for link in links_of(dashboard) if "?add=" in link)
    Form(root, tier).save({"variants-0-factor": "0.5"})
    Form(root, tool).save({"tool.file_search": "0.1"})
    page = text_of(root.get("/admin/"))
    assert "has no price" not in page and "Calls with unpriced options or tools 2" in page
    receipt = site.spend("alice", model="card", usage=USAGE | {"service_tier": "flex"}, units={"tool.file_search": 1})
    assert (receipt["due"], receipt["flags"]) == ("1.100000", [])


def test_what_a_deals_own_prices_lack_is_laid_at_the_deal(site, root):
    own = {"prices": {"per_call": "1"}}
    deal = site.ok("POST", "/deals", {"account": site.account("alice", "9"), "model": "cent", "definition": own})
    site.spend("alice", options={"speed": "fast"})
    dashboard = root.get("/admin/")
    assert f"The deal #{deal['id']} alice on cent has no price for speed=fast" in text_of(dashboard)
    assert f"/admin/pricing/deal/{deal['id']}/change/" in links_of(dashboard)


def test_an_unread_count_is_named_on_the_dashboard_and_shown_on_its_call(site, root):
    site.spend(site.account("alice", "9"), model="card", usage=USAGE | {"mystery_tokens": 77}, request_id="r")
    assert "card reports mystery_tokens, which is not billed 1" in text_of(root.get("/admin/"))
    assert '"mystery_tokens":77' in text_of(root.get("/admin/billing/call/r/change/"))


def test_margins_and_the_below_cost_warning_follow_each_channels_deal(site, root):
    site.account("alice", "9")
    for channel, factor in ("cheap", "0.3"), ("dear", "1.2"):
        site.ok("POST", "/deals", {"channel": channel, "factor": factor})
        site.spend("alice", 100, channel=channel)
    site.catch_up()
    assert "Models sold below cost cent (dear)" in text_of(root.get("/admin/"))
    report = text_of(root.get("/admin/billing/dailytotal/?group_by=channel"))
    assert "¥0.30 ¥0.70" in report.partition("cheap")[2] and "¥1.20 -¥0.20" in report.partition("dear")[2]


def test_a_calls_pages_show_units_options_and_the_deal_and_only_staff_see_the_cost(site, root):
    variants = [{"when": {"resolution": "1080p"}, "factor": "2"}]
    site.ok("POST", "/models", {"name": "clip", "prices": {"seconds": "0.5"}, "variants": variants})
    site.ok("POST", "/deals", {"channel": "secret-relay", "factor": "0.37"})
    site.ok("POST", "/deals", {"account": site.account("alice", "99"), "factor": "0.9"})
    served = {"units": {"seconds": "8.5"}, "options": {"resolution": "1080p", "style": "vivid"}}
    site.spend("alice", model="clip", channel="secret-relay", request_id="r", **served)

    ours = text_of(root.get("/admin/billing/call/r/change/"))
    assert "Options that changed the price resolution=1080p Other options style=vivid" in ours
    assert "8.5 × ¥0.37 / second ¥3.145" in ours and "Customer's deal #" in ours and "Channel's deal #" in ours
    alice = signed_in("alice")
    theirs = text(alice.get("/console/calls/bill?id=r"))
    assert "8.5 0.90 yuan/second ¥7.65" in theirs and "Options that changed the price resolution=1080p" in theirs
    assert "Your contract price" in theirs and "secret-relay" not in theirs and "0.37" not in theirs
    assert "8.5 × second" in text(alice.get("/console/calls"))


def test_the_call_log_and_reports_show_what_is_not_counted_in_tokens(site, root):
    site.ok("POST", "/models", {"name": "clip", "prices": {"seconds": "1"}})
    site.account("alice", "99")
    for seconds in "8.5", "0.25":
        site.spend("alice", model="clip", units={"seconds": seconds})
    site.spend("alice", model="card", usage={"prompt_tokens": 3000, "completion_tokens": 800})
    site.catch_up()
    log = text_of(root.get("/admin/billing/call/"))
    assert "clip Audio or video seconds 8.5 ¥8.5" in log and "card 3,000 / 800 ¥0.0124" in log
    assert "3,000 800 Audio or video seconds 8.75" in text_of(root.get("/admin/billing/dailytotal/"))
