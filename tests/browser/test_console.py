from playwright.sync_api import expect

from accounts.logins import set_password
from accounts.owners import find_account
from tests.console.signin import sign_in


def test_a_customers_day(site, new_page):
    site.account("alice", "10", team=site.team("studio", "50"))
    set_password(find_account("alice"), "correct horse", "tests")
    site.spend("alice", request_id="needle", model="card", usage={"prompt_tokens": 3000, "completion_tokens": 800})
    site.spend("alice", request_id="hay")
    site.catch_up()
    page = new_page(permissions=["clipboard-read", "clipboard-write"])

    page.goto("/console/")
    page.get_by_label("Account id").fill("alice")
    page.get_by_label("Password").fill("correct horse")
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator(".stat", has_text="Team wallet")).to_contain_text("¥49.9776")
    page.locator(".day").last.hover()
    expect(page.locator(".tip:visible")).to_contain_text("card¥0.012400")

    page.get_by_role("link", name="Settings").click()
    page.get_by_role("button", name="Personal wallet").click()
    expect(page.get_by_role("button", name="Personal wallet", pressed=True)).to_be_visible()
    assert site.spend("alice")["paid"]["personal"] == "0.010000"

    page.get_by_role("link", name="Call log").click()
    page.get_by_label("Request or trace id").fill("needle")
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert download.value.path().read_text("utf-8-sig").splitlines()[1].startswith("needle,")
    page.get_by_role("link", name="needle").click()
    expect(page.get_by_role("row", name="Text output")).to_contain_text("8.00 yuan/M")

    page.get_by_role("link", name="API keys").click()
    page.get_by_label("Name").fill("laptop")
    page.get_by_role("button", name="Create").click()
    page.wait_for_load_state()
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    secret = page.evaluate("navigator.clipboard.readText()")
    assert site.authorize(api_key=secret).status_code == 200
    page.reload()
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("#secret")).to_have_count(0)

    page.get_by_role("button", name="Revoke").click()  # Playwright dismisses the question
    assert site.authorize(api_key=secret).status_code == 200
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Revoke").click()
    expect(page.locator("tbody")).to_contain_text("Revoked")

    page.get_by_role("button", name="中文").click()
    page.get_by_role("button", name="退出").click()
    expect(page.get_by_role("heading", name="登录")).to_be_visible()


def test_no_page_is_wider_than_a_phone_or_tablet_even_with_the_longest_names(site, page):
    long = "w" * 200
    site.team(long, "987654.123456", owner=site.account(long, "987654.123456"), name=long)
    tiers = [{"min_input": 32_001, "max_input": 128_001, "min_output": 200, "prices": {"cache_read": "1"}}]
    site.ok("POST", "/models", {"name": long, "prices": {"input_text": "2", "output_text": "8"}, "tiers": tiers})
    key = site.key(long, name=long, cap="10000")["id"]
    site.spend(long, request_id=long, model=long, key_id=key, input_chars=10**7, output_chars=10**6)
    site.catch_up()
    sign_in(page, long)

    paths = page.locator(".menu a").evaluate_all("links => links.map(link => link.pathname)")
    paths += [f"/console/{path}{long}" for path in ("calls/bill?id=", "models/", "team/member?id=")]
    for path in [*paths, "/console/statement/team"]:
        assert page.goto(path).ok
        for width in 360, 880, 1120:
            page.set_viewport_size({"width": width, "height": 740})
            assert page.evaluate("document.documentElement.scrollWidth") == width, path


def test_a_download_has_the_dates_that_were_only_typed_and_the_pages_language(site, new_page):
    site.account("alice", "10")
    site.spend("alice", request_id="then", occurred_at="2026-03-05T12:00:00+08:00")
    site.spend("alice", request_id="now")
    page = new_page(locale="zh-CN")
    sign_in(page, "alice")

    for path, rows in ("calls", 1), ("statement", 2):
        page.goto(f"/console/{path}")
        page.locator("[name=start]").fill("2026-03-01")
        page.locator("[name=end]").fill("2026-03-31")
        with page.expect_download() as download:
            page.get_by_role("button", name="CSV").click()
        header, *lines = download.value.path().read_text("utf-8-sig").splitlines()

        assert download.value.suggested_filename == f"{path}-2026-03-01-to-2026-03-31.csv"
        assert "模型" in header
        assert [line.startswith("now") for line in lines] == [False] * rows


def test_the_inviter_is_kept_while_a_visitor_looks_around(site, page):
    site.ok("PATCH", "/site", {"signup_open": True})
    code = site.ok("GET", f"/invitation?account={site.account('alice')}")["invite_code"]

    page.goto(f"/console/sign-up?invite={code}")
    page.get_by_role("link", name="Models").click()
    page.get_by_role("link", name="Sign in").click()
    page.get_by_role("link", name="Create an account").click()
    expect(page.locator("main")).to_contain_text("can tell from their rebates how much you spend")
    page.get_by_label("Account id").fill("bob")
    page.get_by_label("New password").fill("correct horse")
    page.get_by_label("Repeat the password").fill("correct horse")
    page.get_by_role("button", name="Sign up").click()
    page.wait_for_url("**/console/")

    assert site.ok("GET", "/accounts/bob")["inviter"] == "alice"
