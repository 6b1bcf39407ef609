from datetime import UTC, datetime

from django.contrib.auth.models import User
from playwright.sync_api import expect

from pricing.models import PricedModel
from pricing.services import update_model, version_at

MODELS = "/admin/pricing/pricedmodel/"


def log_in(page, path):
    User.objects.create_superuser("root", password="right")
    page.goto(path)
    page.fill("[name=username]", "root")
    page.fill("[name=password]", "right")
    page.keyboard.press("Enter")
    expect(page.locator(".zf")).to_be_visible(timeout=15_000)


def fields(name, year=2998, month=12):
    return version_at(PricedModel.objects.get(name=name), datetime(year, month, 15, tzinfo=UTC)).fields


def test_a_picture_model_is_priced_with_a_tool_and_variants_and_quoted(site, page):
    log_in(page, f"{MODELS}add/")
    page.get_by_label("Name", exact=True).fill("art")
    base = page.locator("section", has=page.get_by_role("heading", name="Base prices"))
    base.get_by_label("Add another price").select_option(label="Pictures made")
    page.keyboard.type("0。2")
    page.once("dialog", lambda dialog: dialog.accept("file-search"))
    base.get_by_label("Add another price").select_option(label="A hosted tool…")
    base.get_by_label("Tool: file-search").fill("0.01")

    variants = page.locator("[data-rules=variants]")
    for when, factor in ("quality=high，size=s|l", "2"), ("quality=low, size=s", "0.5"):
        variants.get_by_role("button", name="Add", exact=True).click()
        variants.get_by_label("When the options are").last.fill(when)
        variants.get_by_label("Factor").last.fill(factor)
    page.get_by_role("button", name="Quote").click()
    page.get_by_role("button", name="quality=low, size=l").click()
    variants.get_by_label("Add another price").last.select_option(label="Pictures made")
    page.keyboard.type("0.15")
    page.locator("#calculator").get_by_label("Pictures made").fill("2")
    page.locator("#calculator").get_by_label("Options").fill("quality=low, size=l")
    page.keyboard.press("Enter")
    expect(page.locator(".zf-figures dd").first).to_have_text("¥0.30")

    page.get_by_label("Multiplier", exact=True).fill("0.9")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("90% of cost for art")).to_be_in_viewport()
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_text("The model is created.")).to_be_visible()
    assert fields("art")["prices"] == {"images": "0.2", "tool.file-search": "0.01"}
    assert fields("art")["variants"][2] == {"when": {"quality": "low", "size": "l"}, "prices": {"images": "0.15"}}


def test_a_scheduled_night_price_is_moved_and_then_cancelled(site, page):
    log_in(page, f"{MODELS}card/prices/")
    windows = page.locator("[data-rules=time_prices]")
    windows.get_by_role("button", name="Add").click()
    for label, text in {"Start": "22:00", "End": "08:00", "Text input": "1"}.items():
        windows.get_by_label(label, exact=True).fill(text)
    windows.get_by_label("Fri").check()
    page.get_by_label("In force from").fill("2998-01-01T00:00")
    page.get_by_role("button", name="Save").click()

    page.get_by_role("link", name="Edit or move").click()
    expect(windows.get_by_label("End", exact=True)).to_have_value("08:00")
    page.get_by_label("In force from").fill("2998-02-01T00:00")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert "time_prices" not in fields("card", month=1)
    assert [(each["days"], each["start"]) for each in fields("card")["time_prices"]] == [([5], "22:00"), ([6], "00:00")]

    page.get_by_role("link", name="Cancel this change").click()
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_text("The change is cancelled.")).to_be_visible()
    assert "time_prices" not in fields("card")


def test_the_catalogue_fits_a_phone_and_shows_the_price_in_force(site, new_page):
    all_day = {"start": "00:00", "end": "00:00", "input": "0.5"}
    update_model(PricedModel.objects.get(name="card"), "tests", time_multipliers=[all_day], description="Quick")
    page = new_page(viewport={"width": 360, "height": 740})
    page.goto("/console/models")
    page.get_by_role("searchbox").fill("quick")
    page.keyboard.press("Enter")
    expect(page.locator("a.card dd").first).to_have_text("usually 2.00 yuan/M 1.00 yuan/M")
    page.get_by_text("Compare by the request").click()
    page.get_by_label("Input tokens for each of output").fill("1")
    page.keyboard.press("Enter")
    expect(page.locator("a.card dd").last).to_have_text("4.50 yuan/M")
    page.locator("a.card").click()
    expect(page.locator(".week")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
