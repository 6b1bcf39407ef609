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
    page.get_by_label("Amount").click()
    page.keyboard.type("５0。0")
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
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_text("Refunded ¥0.0244 of this call")).to_be_visible()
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


def test_reviewing_keeps_a_typed_note_and_asks_before_it_takes_all(site, page):
    site.spend(site.account("alice"), 25, 402)
    site.spend(site.account("bob"), 5, 402)
    log_in(page)
    page.goto("/admin/ledger/event/overdraws/?account=alice")
    page.get_by_label("Review note").fill("a race")
    page.get_by_role("button", name="Review selected").click()
    expect(page.get_by_role("alert")).to_have_text("Select the overdraws to review.")
    page.get_by_role("button", name="Review all that match").click()
    expect(page.locator(".zf-preview")).to_contain_text("Calls 1 Total ¥0.25")
    assert not Event.objects.exclude(reviewed_at=None).exists()
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_text("1 overdraw is reviewed.")).to_be_visible()
    assert Event.objects.exclude(reviewed_at=None).values_list("account", "review_note").get() == ("alice", "a race")


def test_a_download_takes_dates_that_were_only_typed_and_a_key_stays_out_of_addresses(site, page):
    secret = site.key(site.account("alice", "5"))["key"]
    log_in(page)
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    find(page, secret)
    expect(page.get_by_text("Spent today")).to_be_visible()
    assert secret not in str(addresses)

    page.goto("/admin/accounts/account/alice/statement/")
    page.get_by_label("From").fill("2020-01-01")
    page.get_by_label("To", exact=True).fill("2020-01-31")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    assert download.value.suggested_filename == "statement-2020-01-01-to-2020-01-31.csv"
    assert "topup" not in download.value.path().read_text()


def test_a_staff_form_left_open_in_another_tab_undoes_nothing(site, page):
    log_in(page)
    User.objects.update(is_superuser=True)
    carol = User.objects.create_user("carol", is_staff=True)
    other_tab = page.context.new_page()
    for tab in page, other_tab:
        tab.goto(f"/admin/auth/user/{carol.pk}/change/")
    other_tab.locator("[name=is_active]").uncheck()
    other_tab.locator("[name=_save]").click()
    expect(other_tab.get_by_text("was changed successfully")).to_be_visible()
    page.locator("[name=_save]").click()
    page.get_by_role("link", name="Open it as it is now.").click()
    expect(page.locator("[name=is_active]")).not_to_be_checked()
