import pytest
from playwright.sync_api import expect

from accounts import teams
from accounts.models import ApiKey
from accounts.owners import find_team
from tests.console.signin import link_path

LATENCY_MS = 300


@pytest.mark.parametrize("gap_ms", [120, 420], ids=["before the first answer", "while its redirect is followed"])
def test_a_double_tap_on_a_slow_network_acts_once_and_reports_the_success(site, page, gap_ms):
    site.ok("PATCH", "/site", {"signup_open": True})
    site.team("studio", owner=site.account("boss"))
    [code] = site.ok("POST", "/redemption-codes", {"amount": "5", "count": 1})["codes"]
    network = page.context.new_cdp_session(page)
    slow = {"offline": False, "latency": LATENCY_MS, "downloadThroughput": -1, "uploadThroughput": -1}
    network.send("Network.enable")
    network.send("Network.emulateNetworkConditions", slow)

    def tap_twice(name):
        button = page.locator("main").get_by_role("button", name=name, exact=True)
        button.evaluate("(button, gap) => { button.click(); setTimeout(() => button.click(), gap) }", gap_ms)

    page.goto("/console/sign-up")
    page.get_by_label("Account id").fill("alice")
    page.get_by_label("New password").fill("correct horse")
    page.get_by_label("Repeat the password").fill("correct horse")
    tap_twice("Sign up")
    expect(page.get_by_role("heading", name="Overview")).to_be_visible(timeout=15_000)

    page.goto(link_path("alice"))
    tap_twice("Continue")
    expect(page.get_by_role("heading", name="Overview")).to_be_visible(timeout=15_000)

    page.goto("/console/keys")
    page.get_by_label("Name").fill("laptop")
    tap_twice("Create")
    assert page.locator("#secret").inner_text().endswith(ApiKey.objects.get().hint)

    page.goto("/console/redeem")
    page.get_by_label("Redemption code").fill(code)
    tap_twice("Redeem")
    assert "¥5" in page.locator(".notice.success").inner_text()

    teams.invite(find_team("studio"), "alice", "tests", cap_micro=None, cap_period="daily")
    page.goto("/console/team")
    tap_twice("Accept")
    assert page.locator(".notice.success").inner_text() == "You have joined the team."
