import gzip
from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from accounts.owners import find_account
from backoffice.base import url_of
from common.errors import Invalid, TooLarge
from finance.reconciliation.archives import Source, unpacked
from finance.reconciliation.models import PaymentBill
from finance.reconciliation.payments import overview, services
from finance.reconciliation.payments.bills import read_bill
from finance.reconciliation.payments.comparing import compare
from ledger.money import MICRO
from sales.payments import mismatches
from sales.payments.models import Mismatch
from tests.backoffice.staff import Form, errors_of, links_of, staff, text_of
from tests.finance.reconciliation import bills
from tests.finance.reconciliation.bills import Trade, trade
from tests.site import at_once, fresh
from wallets.payouts import pay_out


@pytest.fixture
def reconcile(site, tmp_path):
    site.account("alice")
    return lambda content, *arguments: bills.run("reconcile_payments", tmp_path, content, *arguments)


def results(ran):
    return {(row["order_number"], row["kind"]): row["result"] for row in ran.rows}


def refund_of(paid, yuan):
    return paid._replace(yuan=-yuan, fee=-yuan * 0.006)


def pay_back(paid, yuan):
    pay_out(find_account("alice"), yuan * MICRO, fresh(), "tests", note="asked for", order=paid.order)


def read(content, **options):
    return read_bill(Source.of("bill", content if isinstance(content, bytes) else content.encode()), **options)


@pytest.mark.parametrize("provider", bills.WRITERS)
def test_a_bill_shows_its_totals_and_each_planted_difference(site, reconcile, provider):
    returned, kept, short, unlisted = (trade(provider, yuan) for yuan in (100, 200, 50, 30))
    missed, foreign = trade(provider, 20, credited=False), Trade("SHOP1", "777", 10, 0.06)
    trade("epay" if provider == "alipay" else "alipay", 5)
    pay_back(returned, 40)
    pay_back(short, 1)
    listed = [returned, kept, short._replace(yuan=45), missed, foreign, refund_of(returned, 40), refund_of(kept, 10)]
    ran = reconcile(bills.WRITERS[provider](listed), "--dry-run")
    assert "Paid ¥375.00, refunded ¥50.00, fees ¥1.98" in ran.output and "Please check" not in ran.output
    assert results(ran) == {
        (returned.order, "Payment"): "Matches",
        (returned.order, "Refund"): "Matches",
        (kept.order, "Payment"): "Matches",
        (kept.order, "Refund"): "Only they have it",
        (short.order, "Payment"): "Differs",
        (short.order, "Refund"): "Only we have it",
        (missed.order, "Payment"): "Only they have it",
        ("SHOP1", "Payment"): "Only they have it",
        (unlisted.order, "Payment"): "Only we have it",
    }
    assert (ran.status, site.balance("alice"), PaymentBill.objects.count()) == (0, 344, 0)


@pytest.mark.parametrize("provider", bills.WRITERS)
def test_a_missed_payment_is_credited_once_with_its_bonus(site, reconcile, provider):
    site.ok("PATCH", "/site", {"topup_bonuses": [{"from": "100", "amount": "10"}]})
    bill = bills.WRITERS[provider]([trade(provider, 100, credited=False)])
    assert "Nothing was changed" in reconcile(bill).output and site.funds("alice") == (0, 0)
    assert "Credited: 1, ¥100.00" in reconcile(bill, "--yes").output
    assert set(results(reconcile(bill, "--yes")).values()) == {"Matches"}
    assert (site.funds("alice"), PaymentBill.objects.count()) == ((100, 10), 1)


def test_operators_who_act_on_one_preview_at_once_credit_it_once(site, reconcile):
    bill = read(bills.alipay([trade("alipay", 10, credited=False) for _ in range(3)]))
    kept, lines = services.keep("bill", bill, "tests"), compare(bill)
    at_once(lambda actor: services.act_on(kept, lines, actor), "abcd")
    assert (site.balance("alice"), Mismatch.objects.count()) == (30, 0)


def test_what_was_refunded_topped_up_by_hand_or_does_not_fit_is_not_credited(site, reconcile):
    refunded, by_hand, other_amount, twice, torn = (trade("wechatpay", 10, credited=False) for _ in range(5))
    site.ok("POST", "/topups", {"account": "alice", "amount": "10", "reference": by_hand.number})
    listed = [
        refunded,
        refund_of(refunded, 10),
        by_hand,
        other_amount._replace(yuan=9),
        twice,
        twice._replace(number="2"),
    ]
    bill = bills.wechatpay([*listed, torn, torn._replace(yuan=11)])
    assert "Credited: 1, ¥10.00. Raised for review: 2." in reconcile(bill, "--yes").output
    again = reconcile(bill, "--yes")
    assert "To credit" not in again.output and results(again)[by_hand.order, "Payment"] == "Matches"
    assert sorted(Mismatch.objects.values_list("cause", flat=True)) == ["amount", "paid_twice"]
    assert site.balance("alice") == 20


def test_a_payment_that_was_refunded_after_the_chosen_period_is_not_credited(site, reconcile):
    paid = trade("wechatpay", 10, credited=False)
    bill = bills.wechatpay([paid, refund_of(paid, 10)]).decode().replace(str(bills.today()), "2026-03-31", 1)
    assert [row["remark"] for row in reconcile(bill, "--to", "2026-03-31", "--yes").rows] == [
        "It was refunded, and so is not credited."
    ]
    assert site.balance("alice") == 0


def test_a_payment_that_another_bill_refunds_is_not_credited(site, reconcile):
    refunded = trade("wechatpay", 10, credited=False)
    reconcile(bills.wechatpay([refund_of(refunded, 10)]))
    [line] = reconcile(bills.wechatpay([refunded]), "--yes").rows
    assert (line["remark"], site.balance("alice")) == ("It was refunded, and so is not credited.", 0)


def test_a_top_up_by_hand_is_recognised_however_its_number_was_typed(site, reconcile):
    spaced, lowered = (trade("alipay", 10, credited=False) for _ in range(2))
    for reference in f"{spaced.number[:8]} {spaced.number[8:]}", lowered.order.lower():
        site.ok("POST", "/topups", {"account": "alice", "amount": "10", "reference": reference})
    assert set(results(reconcile(bills.alipay([spaced, lowered]), "--yes")).values()) == {"Matches"}
    assert site.balance("alice") == 20


def test_a_payout_may_name_an_order_for_each_payment_that_was_credited_to_it(site, reconcile):
    short, twice = trade("alipay", 10, credited=False)._replace(yuan=9), trade("alipay", 20)
    payments = [short, twice, twice._replace(number="2")]
    reconcile(bills.alipay(payments), "--yes")
    for mismatch in Mismatch.objects.all():
        mismatches.credit(mismatch, "It was paid.", "tests")
    payout = {"account": "alice", "amount": "9", "reference": "back", "note": "asked for", "order": short.order}
    assert [site.send("POST", "/payouts", payout).status_code for _ in range(2)] == [201, 200]
    assert site.refused("POST", "/payouts", payout | {"order": twice.order})[0] == 409
    pay_back(twice, 20)
    pay_back(twice, 20)
    with pytest.raises(Invalid, match=r"Only 0\.0+ yuan"):
        pay_back(twice, 1)
    ran = reconcile(bills.alipay([*payments, *(refund_of(paid, paid.yuan) for paid in payments)]))
    assert ([row["result"] for row in ran.rows], site.balance("alice")) == (["Matches"] * 6, 0)


def test_another_merchants_bill_credits_nothing_and_misses_nothing(site, reconcile):
    trade("alipay", 10)
    ran = reconcile(bills.alipay_table([trade("alipay", 5, credited=False)], "2088000000000002"), "--yes")
    assert [(row["result"], row["remark"]) for row in ran.rows] == [("Differs", "Paid to another merchant")]
    assert site.balance("alice") == 10


def test_each_row_that_cannot_be_read_is_named_and_the_rest_are_compared(reconcile):
    good, day = trade("epay", 10), bills.today()
    rows = [
        "trade_no,out_trade_no,money,endtime,status",
        f"{good.number},{good.order},10,{day},1",
        f"2.02701E+27,A,10,{day},1",
        f"2027010422001410000000000000,A,10,{day},1",
        f"3,B,ten,{day},1",
        "4,C,10,01/02/2027,1",
        f"5,D,10,{day},frozen",
        f"6,E,1,000.00,{day},1",
        f"7\0,F,1,{day},1",
        "合计,,1051,,",
    ]
    ran = reconcile("\n".join(rows))
    assert [row["row"] for row in ran.rows if row["result"] == "Not read"] == [f"Row {n}" for n in range(3, 10)]
    assert (ran.status, ran.rows[0]["result"]) == (3, "Matches") and "Row 5: 'ten' is not an amount" in ran.output


def test_a_zip_of_daily_bills_is_one_bill_and_counts_a_repeated_row_once():
    first, second = Trade("A", "1", 10, 0.06), Trade("B", "2", 20, 0.12)
    bill = read(
        bills.zipped(
            {"一日.csv.gz": gzip.compress(bills.wechatpay([first])), "二日.csv": bills.wechatpay([first, second])}
        )
    )
    assert (bill.paid_micro, bill.fees_micro) == (30 * MICRO, 180_000)
    assert bill.notes == [("二日.csv Row 2", "It repeats 一日.csv Row 2, and is counted once.")]
    assert (
        read(bills.zipped({"1.zip": bills.alipay([first]), "2.zip": bills.alipay([second])})).paid_micro == 30 * MICRO
    )
    with pytest.raises(Invalid, match="different providers"):
        read(bills.zipped({"1.zip": bills.alipay([first]), "2.csv": bills.wechatpay([second])}))


def test_a_bill_with_rows_missing_says_so():
    lines = bills.wechatpay([Trade("A", "1", 10), Trade("B", "2", 20)]).splitlines(keepends=True)
    assert read(b"".join(lines[:1] + lines[2:])).notes == [("The bill", "Its summary counts 2 rows, but it has 1.")]


def test_alipays_balance_bill_has_fees_in_rows_of_their_own_and_withdrawals_too():
    bill = read(
        "账务流水号,业务流水号,商户订单号,商品名称,发生时间,对方账号,收入金额（+元）,支出金额（-元）,账户余额（元）,交易渠道,业务类型,备注\n"
        "1,T1,A,x,2027-01-02 09:00:00,x,100.00,0.00,100.00,支付宝,在线支付,\n"
        "2,T1,A,x,2027-01-02 09:00:00,x,0.00,-0.60,99.40,支付宝,收费,\n"
        "3,T1,A,x,2027-01-03 09:00:00,x,0.00,-50.00,49.40,支付宝,交易退款,\n"
        "4,T1,A,x,2027-01-03 09:00:00,x,0.30,0.00,49.70,支付宝,退费,\n"
        "5,W1,,x,2027-01-03 10:00:00,x,0.00,-49.70,0.00,支付宝,提现,\n#支出合计：3笔\n#收入合计：2笔\n"
    )
    assert (bill.paid_micro, bill.refunded_micro, bill.fees_micro) == (100 * MICRO, 50 * MICRO, 300_000)
    assert bill.notes == bill.unread == []


def test_a_table_that_does_not_say_which_orders_were_paid_is_refused():
    with pytest.raises(Invalid, match="needs the columns"):
        read("trade_no,out_trade_no,money,addtime\n1,A,10,2027-01-02\n")


def test_an_archive_that_is_damaged_or_unpacks_too_far_is_refused():
    with pytest.raises(Invalid, match="damaged"):
        read(bills.alipay([])[:-30])
    with pytest.raises(TooLarge), unpacked(Source.of("bomb.gz", gzip.compress(bytes(3 * 2**20))), 2 * 2**20):
        pass


def test_finance_uploads_a_bill_credits_what_was_missed_and_downloads_the_result(site, reconcile):
    finance, missed = staff("finance"), trade("alipay", 20, credited=False)
    upload = Form(finance, url_of(PaymentBill, page="upload"))
    assert "is no bill" in errors_of(upload.send(file=SimpleUploadedFile("a.csv", b"a,b")))[0]
    page = upload.save(file=SimpleUploadedFile("bill.zip", bills.alipay([missed, Trade("=cmd<b>", "9", 1)])))
    assert "¥21.00" in text_of(page) and "We missed it" in text_of(page) and "cmd<b>" not in page.text
    [credit] = [link for link in links_of(page) if link.endswith("/credit/") and "reconciliation" in link]
    tab, other_tab = Form(finance, credit), Form(finance, credit)
    page = tab.save()
    assert "Payments credited: 1" in page.text and credit not in links_of(page)
    assert errors_of(other_tab.send()) == ["Nothing in this bill is left to credit."]
    assert site.balance("alice") == Decimal(20)
    file = finance.get(credit.replace("/credit/", "/result/"), headers={"Accept-Language": "zh-CN"}).getvalue().decode()
    assert "\ufeff结果," in file and "\n一致," in file and ",'=cmd<b>," in file
    assert staff("support").get(credit).status_code == 403


def test_a_bills_page_is_compared_again_only_when_our_records_change(site, reconcile, monkeypatch):
    finance = staff("finance")
    late, by_hand, refunded = (trade("alipay", 10, credited=False) for _ in range(3))
    returned, short = trade("alipay", 10), trade("alipay", 10, credited=False)._replace(yuan=9)
    listed = [late, by_hand, refunded, returned, refund_of(returned, 4), short]
    url = url_of(PaymentBill, services.keep("bill", read(bills.alipay(listed)), "tests").pk)
    compared = []
    monkeypatch.setattr(overview, "compare", lambda bill: compared.append(bill) or compare(bill))
    shown = [text_of(finance.get(url))]
    for change in (
        lambda: reconcile(bills.alipay([late]), "--yes"),
        lambda: site.ok("POST", "/topups", {"account": "alice", "amount": "10", "reference": by_hand.number}),
        lambda: reconcile(bills.alipay([refund_of(refunded, 10)])),
        lambda: pay_back(returned, 4),
        lambda: reconcile(bills.alipay([short]), "--yes"),
        lambda: mismatches.credit(Mismatch.objects.get(), "It was paid.", "tests"),
        lambda: trade("alipay", 10),
    ):
        assert text_of(finance.get(url)) == shown[-1]
        change()
        shown.append(text_of(finance.get(url)))
    assert len(set(shown)) == len(compared) == 8
    assert "已退款" in text_of(finance.get(url, headers={"Accept-Language": "zh-CN"}))
