"""What an operator sets up to sell, and what a customer then sees."""

from playwright.sync_api import expect

from tests.browser.test_selfserve import operator, press  # noqa: F401
from tests.console.signin import sign_in


def test_an_operator_sets_corrects_and_clears_the_bonus_steps(site, operator):  # noqa: F811
    def save(**values):
        for name, value in values.items():
            operator.fill(f"[name={name[:-1]}-{name[-1]}]", value)
        press(operator, "Save")

    operator.goto("/admin/accounts/site/")
    press(operator, "Top-up bonuses")
    save(from_micro0="10", days0="30")
    expect(operator.get_by_text("Fill in both amounts")).to_be_visible()
    save(amount_micro0="100")
    expect(operator.get_by_text("more than is paid")).to_be_visible()
    operator.goto("/admin/accounts/site/bonuses/")
    save(from_micro0="５００", amount_micro0="60。5", days0="30", from_micro1="100", amount_micro1="10")
    expect(operator.locator(".zf tbody tr")).to_contain_text(["¥100.00", "¥60.50"])
    press(operator, "Top-up bonuses")
    save(from_micro0="", amount_micro0="")
    expect(operator.locator(".zf tbody tr")).to_have_count(1)
    assert site.ok("GET", "/site")["topup_bonuses"] == [{"from": "500.000000", "amount": "60.500000", "days": 30}]


def test_a_plan_with_an_allowance_is_made_bought_used_and_set_to_renew(site, operator, page):  # noqa: F811
    operator.goto("/admin/pricing/plan/add/")
    for name, value in {"name": "Coder", "price_micro": "30", "allowance_micro": "8"}.items():
        operator.fill(f"[name={name}]", value)
    expect(operator.locator("[name=allowance_seconds] option")).to_have_text(
        ["—", "every 5 hours", "every day", "every week", "every 30 days"]
    )
    operator.select_option("[name=allowance_seconds]", label="every 5 hours")
    press(operator, "New VIP plan")
    expect(operator.get_by_text("¥8.00 every 5 hours")).to_be_visible()

    sign_in(page, site.account("alice", "40"))
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/console/vip")
    expect(page.get_by_text("Includes ¥8.00 every 5 hours.")).to_be_visible()
    page.get_by_role("button", name="Buy").click()
    expect(page.locator("#allowance .figure")).to_have_text("¥8.00")
    site.spend("alice", 250)
    page.get_by_role("button", name="Renew automatically").click()
    expect(page.locator("#allowance .figure")).to_have_text("¥5.50")
    expect(page.locator("#allowance")).to_contain_text("It refills at")
    page.get_by_role("button", name="Stop renewing").click()
    expect(page.get_by_role("button", name="Renew automatically")).to_be_visible()
    assert site.balance("alice") == 10


def test_editing_a_plan_keeps_an_allowance_that_only_the_api_offers(site, operator):  # noqa: F811
    allowance = {"allowance": "2.000000", "allowance_seconds": 90, "allowance_groups": ["claude"]}
    site.ok("POST", "/plans", {"name": "Odd", **allowance})
    operator.goto("/admin/pricing/plan/")
    operator.get_by_role("link", name="Odd").click()
    press(operator, "Edit")
    operator.fill("[name=days]", "7")
    press(operator, "Save")
    expect(operator.get_by_text("¥2.00 every 90 seconds, for claude")).to_be_visible()
    assert site.ok("GET", "/plans/Odd").items() >= (allowance | {"days": 7}).items()
