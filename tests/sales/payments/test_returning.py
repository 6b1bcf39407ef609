from tests.backoffice.staff import Form, links_of, staff
from tests.sales.payments.shop import paid
from wallets.models import ReturnedTopUp


def test_a_credited_order_leads_finance_to_a_payout_that_names_it(shop, fakes):
    finance, trade = staff("finance"), paid(fakes["epay"])

    def payouts(client):
        page = client.get(f"/admin/payments/order/{trade.number}/change/")
        return [link for link in links_of(page) if "/payout/" in link]

    assert payouts(finance) == []
    fakes["epay"].deliver(trade)
    assert payouts(staff("support")) == []
    Form(finance, *payouts(finance)).save(amount="4", note="To her card")
    assert (shop.balance("alice"), ReturnedTopUp.objects.count()) == (6, 1)
