"""Ways to be a signed-in customer."""

from urllib.parse import urlsplit

from django.test import Client

from accounts.logins import create_link
from accounts.owners import find_account


def link_path(account_id):
    return urlsplit(create_link(find_account(account_id), "tests").url).path


def signed_in(account_id, **headers):
    """Django's test client with this customer's session."""
    client = Client(headers=headers)
    assert client.post(link_path(account_id)).status_code == 302
    return client


def sign_in(page, account_id):
    """Take a browser's page to this customer's overview."""
    page.goto(link_path(account_id))
    page.locator("main button.primary").click()
    page.wait_for_url("**/console/")
