from decimal import Decimal

from django.contrib.auth.models import Group, User
from playwright.sync_api import expect

from ledger.models import Event
from pricing.services import create_model

USAGE = {"prompt_tokens": 3000, "completion_tokens": 800}


def log_in(page):
    User.objects.create_user("bob", password="right", is_staff=True).groups.set(Group.objects.all())
    page.goto("/admin/")
    page.fill("[name=username]", "bob")
    page.fill("[name=password]", "right")
    page.keyboard.press("Enter")
    expect(page.locator("#by-day")).to_be_visible(timeout=15_000)


def find(page, id):
    page.get_by_role("searchbox").fill(id)
    page.keyboard.press("Enter")


def test_an_operators_day(site, page):
    tiers = [{"min_input": 1000, "prices": {"input_text": "4"}}]
    create_model("tiered", "tests", prices={"input_text": "2", "output_text": "8"}, tiers=tiers)
    site.spend(site.account("alice"), 25, 402)
    log_in(page)
    content = page.locator(".zf")

    find(page, "alice")
    content.get_by_role("link", name="Top up").click()
    page.get_by_label("Amount").press_sequentially("５0。0")
    page.get_by_role("button", name="Top up").dblclick()
    expect(page.locator(".zf-preview")).to_contain_text("New balance ¥50.00")
    page.get_by_role("button", name="Confirm").dblclick()
    expect(page.get_by_text("The balance is ¥50.00")).to_be_visible()
    assert site.balance("alice") == 50

    page.get_by_role("link", name="Models and prices").click()
    page.get_by_role("link", name="tiered").click()
    page.get_by_role("link", name="Edit prices").click()
    rules = page.locator("[data-rules=tiers]")
    rules.get_by_role("button", name="Add").click()
    added = rules.locator("li").last
    added.get_by_label("Input at least").fill("2000")
    added.get_by_label("Text input").fill("6")
    expect(added.locator(".zf-unit", has_text="million").first).to_have_text(
        "yuan / million tokens", use_inner_text=True
    )
    added.get_by_role("button", name="Move up").click()
    page.get_by_role("button", name="Quote").click()
    expect(page.locator(".zf-figures dd").first).to_have_text("¥0.0244")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("cell", name="Tier 1: 2,000 ≤ input")).to_be_visible()
    assert site.spend("alice", model="tiered", usage=USAGE, request_id="call-1")["due"] == "0.024400"

    page.get_by_role("link", name="Dashboard").click()
    page.get_by_role("link", name="Overdraws to review").click()
    page.get_by_label("Select all").check()
    page.get_by_label("Review note").fill("a race")
    page.get_by_role("button", name="Review selected").click()
    expect(page.get_by_text("1 overdraw is reviewed.")).to_be_visible()
    assert Event.objects.values_list("reviewed_by", "review_note").get(type="billing.overdraw") == ("bob", "a race")

    find(page, "call-1")
    content.get_by_role("link", name="Refund").click()
    page.get_by_label("Reason").fill("cut short")
    page.get_by_role("button", name="Refund").click()
    expect(page.get_by_text("Refunded ¥0.0244.")).to_be_visible()
    assert site.balance("alice") == Decimal(50)


def test_the_pages_fit_a_phone_and_switch_language(site, new_page):
    site.spend(site.account("alice", "0.01"), model="card", usage=USAGE, request_id="r" * 100)
    site.catch_up()
    page = new_page(viewport={"width": 360, "height": 740})
    page.goto("/admin/login/")
    page.get_by_role("button", name="简体中文").click()
    expect(page.get_by_role("button", name="登录")).to_be_visible()
    log_in(page)
    expect(page.get_by_text("待复核的透支")).to_be_visible()
    for path in (
        "",
        "accounts/account/alice/change/",
        f"billing/call/{'r' * 100}/change/",
        "billing/dailytotal/",
        "ledger/event/overdraws/",
        "pricing/pricedmodel/card/prices/",
    ):
        page.goto(f"/admin/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
