from django.utils import timezone

from pricing.buyers import Buyer
from pricing.models import Deal
from pricing.pricebook import current_pricebook
from pricing.usage import Usage
from tests.backoffice.staff import Form, errors_of, links_of, text_of

DEALS = "/admin/pricing/deal/"


def test_a_deal_is_made_from_a_teams_page_shown_on_its_members_and_ended(site, root):
    site.ok("POST", "/teams", {"id": "acme"})
    site.account("alice", "9", team="acme")
    form = Form(root, "/admin/accounts/team/acme/deal/")
    asked = form.previewed(factor="0.5", model="cent")
    assert "Members of the team acme would pay as little as 50% of cost for cent" in text_of(asked.response)
    asked.save()
    assert site.spend("alice", 100)["due"] == "0.500000"
    for page in "accounts/team/acme", "accounts/account/alice", "pricing/pricedmodel/cent":
        assert "acme cent List prices × 0.5 In force" in text_of(root.get(f"/admin/{page}/change/"))
    Form(root, f"{DEALS}{Deal.objects.get().pk}/end/").save()
    assert site.spend("alice", 100)["due"] == "1.000000"


def test_a_deal_with_its_own_prices_starts_from_the_list_prices(site, root):
    url = next(link for link in links_of(root.get(f"{DEALS}?model=card&channel=relay")) if "add-prices" in link)
    form = Form(root, url)
    assert "required" in errors_of(form.send(output_text=""))[0]
    assert "No account has the id" in errors_of(form.send(kind="account"))[0]
    assert "Base prices ¥1.00 ¥8.00" in text_of(form.save(input_text="1"))
    quote = current_pricebook().price("card", Usage({"input_text": 1}), timezone.now(), Buyer(), "relay").quote
    assert (quote.cost_micro, quote.due_micro) == (1, 2)


def test_a_line_is_made_and_repriced(site, root):
    Form(root, "/admin/pricing/serviceline/add/").save(name="economy", factor="2")
    asked = Form(root, "/admin/pricing/serviceline/economy/edit/").previewed(factor="0.6")
    assert "60% of cost for card on the line economy" in text_of(asked.response)
    asked.save()
    assert site.rows("/lines")[0]["factor"] == "0.6"


def test_holidays_are_listed_added_and_removed(site, root):
    Form(root, "/admin/pricing/holiday/add/").save(day="2026-03-03", name="Our day")
    page = text_of(Form(root, "/admin/pricing/holiday/remove/?day=2026-10-01").save())
    assert "2026-03-03 Tue Our day Added" in page and "2026-10-01 Thu National Day Removed" in page
    assert "2026-10-02 Fri National Day Public holiday" in page
