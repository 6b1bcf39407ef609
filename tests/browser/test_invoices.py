from playwright.sync_api import expect

from finance.invoices.models import InvoiceRequest
from tests.backoffice.staff import staff
from tests.console.signin import signed_in
from tests.finance.invoices.invoicing import TAX_NUMBER


def enter(page, site, client):
    page.context.add_cookies(
        [{"name": name, "value": each.value, "url": site.url} for name, each in client.cookies.items()]
    )


def test_an_owner_saves_a_title_and_two_tabs_cannot_ask_for_the_same_yuan(site, page):
    site.team("studio", "100", owner=site.account("alice"))
    site.spend("alice", 6000)
    enter(page, site, signed_in("alice"))
    page.goto("/console/invoices")
    page.get_by_role("link", name="Team wallet").click()
    page.get_by_role("link", name="Add a title").click()
    page.get_by_label("Invoice title").fill("张三")
    page.get_by_label("Tax number").fill(TAX_NUMBER[:-1] + "4")
    page.get_by_label("Email for invoices").fill("ap@example.com")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("typing mistake")).to_be_visible()
    page.get_by_label("A person").check()
    expect(page.get_by_label("Tax number")).to_be_hidden()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_label("Amount to invoice (yuan)")).to_have_value("60")
    other = page.context.new_page()
    other.goto(page.url)

    for tab in page, other:
        tab.get_by_role("button", name="Send the request").click()

    expect(other.get_by_text("At most ¥0.00 can be invoiced now.")).to_be_visible()
    asked = InvoiceRequest.objects.get()
    assert (asked.team_id, asked.amount_micro, asked.tax_number) == ("studio", 60_000_000, "")


def test_the_bill_alone_is_printed_from_the_console_and_from_the_admin(site, new_page):
    site.spend(site.account("alice", "100"), 6000)
    for client, path in (signed_in("alice"), "/console/monthly-bill"), (staff(), "/admin/accounts/account/alice/bill/"):
        page = new_page(color_scheme="dark")
        enter(page, site, client)
        page.goto(path)
        expect(page.get_by_role("button", name="Print")).to_be_visible()
        page.emulate_media(media="print")
        assert page.locator("body").inner_text().strip() == page.locator(".bill").inner_text().strip()
        expect(page.locator(".bill-total")).to_have_css("color", "rgb(0, 0, 0)")
        assert page.locator(".bill").bounding_box()["x"] == 0
