from backoffice.base import url_of
from tests.backoffice.staff import Form, errors_of, links_of, text_of


def test_a_teams_page_adds_caps_and_totals_its_members(site, root):
    site.team("studio", "100", owner=site.account("alice"))
    site.account("bob", "5")
    site.account("carol", team=site.team("rivals"))
    add = url_of("accounts.team", "studio", "member")

    Form(root, add).save(account="bob", team_cap_micro="2")
    site.spend("alice", 100), site.spend("bob", 300)
    page = root.get(url_of("accounts.team", "studio"))
    assert "this month ¥3.00" in text_of(page)

    [cap] = [link for link in links_of(page) if link.endswith("account=bob")]
    Form(root, cap).save(team_cap_micro="7")
    assert site.ok("GET", "/accounts/bob")["team_cap"] == "7.000000"
    assert errors_of(Form(root, add).send(account="carol")) == ["That account is in another team."]
