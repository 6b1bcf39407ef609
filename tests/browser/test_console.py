from tests.console.signin import sign_in


def test_a_link_signs_in(site, page):
    site.account("alice")
    sign_in(page, "alice")
    assert page.locator(".who").inner_text() == "alice"
