import pytest

from finance.invoices.models import InvoiceRequest
from tests.backoffice.staff import Form, errors_of, staff, text_of
from tests.console.pages import source
from tests.finance.invoices.invoicing import TAX_NUMBER, ask, invoiceable, issuing, number, titled

LIST = "/admin/invoices/invoicerequest/"


@pytest.fixture
def ids(site):
    titled(site)
    return [str(ask(site, amount, note="=1+1")) for amount in ("10", "20", "30")]


def states():
    return list(InvoiceRequest.objects.order_by("id").values_list("state", flat=True))


def test_finance_finds_the_queue_on_the_dashboard_and_exports_it(site, ids):
    finance = staff("finance")
    assert f"{LIST}?state=waiting" in finance.get("/admin/").text
    site.ok(*issuing((int(ids[0]), number(1))))
    header, *rows = source(finance.get(f"{LIST}csv/?state=waiting", headers={"Accept-Language": "zh-CN"})).splitlines()
    assert "发票抬头,纳税人识别号" in header and "发票号码" in header
    assert len(rows) == 2 and all(word in rows[0] for word in (",30.00,", TAX_NUMBER, "普通发票", "'=1+1"))
    assert f"'{number(1)}" in source(finance.get(f"{LIST}csv/"))


def test_many_are_issued_refused_and_voided_from_the_list(site, ids):
    finance = staff("finance")
    form = Form(finance, f"{LIST}issue-many/")
    assert errors_of(form.send()) and errors_of(form.send({ids[0]: number(1), ids[1]: number(1)}))
    form.save({ids[0]: number(1), ids[1]: number(2)})
    Form(finance, f"{LIST}refuse-many/").save({ids[2]: "on"}, reason="a wrong title")
    Form(finance, f"{LIST}void-many/?account=alice").save({ids[0]: "on"}, reason="reversed")
    assert (states(), invoiceable(site)) == (["voided", "issued", "refused"], 40)


def test_a_form_that_a_colleague_overtook_changes_nothing(site, ids):
    finance = staff("finance")
    confirming = Form(finance, f"{LIST}issue-many/").previewed({ids[0]: number(1), ids[1]: number(2)})
    Form(finance, f"{LIST}{ids[1]}/refuse/").save(reason="a wrong title")
    assert f"#{ids[1]}" in errors_of(confirming.send())[0]
    assert states() == ["waiting", "refused", "waiting"]


def test_issuing_warns_when_a_refund_came_after_the_request(site, ids):
    site.refund(site.rows("/calls")[0]["request_id"])
    confirming = Form(staff("finance"), f"{LIST}{ids[0]}/issue/").previewed(number=number(1))
    assert "¥60.00 more than can be invoiced" in text_of(confirming.response)
    confirming.send()
    assert states()[0] == "issued"


def test_a_bulk_page_with_nothing_to_act_on_says_so(site, ids):
    assert "No request that matches" in text_of(Form(staff("finance"), f"{LIST}void-many/").response)


def test_finance_chooses_what_can_be_invoiced(site, ids):
    Form(staff("finance"), f"{LIST}basis/").save(invoice_basis="paid_in")
    assert invoiceable(site) == 40
