"""Bills laid out as the providers' documents describe them, and the commands that take them."""

import csv
import io
import zipfile
from datetime import timedelta
from typing import NamedTuple

from django.core.management import CommandError, call_command
from django.utils import timezone

from ledger.money import MICRO
from sales.payments import crediting
from sales.payments.models import Order
from sales.payments.providers.base import BEIJING, Payment
from tests.site import fresh

SELLER, MCHID = "2088000000000001", "1900000001"
MERCHANTS = {"alipay": f"{SELLER}/app", "wechatpay": f"{MCHID}/wx1", "epay": "1001"}
ALIPAY_HEADER = (
    "支付宝交易号,商户订单号,业务类型,商品名称,创建时间,完成时间,门店编号,门店名称,操作员,终端号,对方账户,订单金额（元）,"
    "商家实收（元）,支付宝红包（元）,集分宝（元）,支付宝优惠（元）,商家优惠（元）,券核销金额（元）,券名称,"
    "商家红包消费金额（元）,卡消费金额（元）,退款批次号/请求号,服务费（元）,分润（元）,备注"
)
WECHAT_HEADER = (
    "交易时间,公众账号ID,商户号,特约商户号,设备号,微信订单号,商户订单号,用户标识,交易类型,交易状态,付款银行,货币种类,"
    "应结订单金额,代金券金额,微信退款单号,商户退款单号,退款金额,充值券退款金额,退款类型,退款状态,商品名称,商户数据包,"
    "手续费,费率,订单金额,申请退款金额,费率备注"
)
LOG_HEADER = "id,created_at,type,model_name,quota,prompt_tokens,completion_tokens,channel_id,request_id,other"


class Trade(NamedTuple):
    order: str
    number: str
    yuan: float  # below zero for a refund
    fee: float = 0


def today():
    return timezone.now().astimezone(BEIJING).date()


def trade(provider, yuan, *, credited=True, account="alice"):
    """An order that was paid at the provider, whose callback may have been lost."""
    order = Order.objects.create(
        number=fresh("ORDER"),
        account_id=account,
        amount_micro=yuan * MICRO,
        provider=provider,
        merchant=MERCHANTS[provider],
        expires_at=timezone.now(),
    )
    number = fresh("20270104220014") + "123456789"
    if credited:
        crediting.receive_billed(order, Payment(order.number, order.merchant, order.amount_micro, number))
    return Trade(order.number, number, yuan, yuan * 0.006)


def zipped(members):
    """With its names in GBK, and not marked as such."""

    class InGbk(zipfile.ZipInfo):
        def _encodeFilenameFlags(self):
            return self.filename.encode("gbk"), self.flag_bits

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(InGbk(name), member, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def alipay_table(trades, seller=SELLER):
    day, refunds = today(), sum(each.yuan < 0 for each in trades)
    start, end = (f"{each.year}年{each:%m}月{each:%d}日 00:00:00" for each in (day, day + timedelta(days=1)))
    rows = [
        f"{number}\t,{order}\t,{'退款' if yuan < 0 else '交易'}\t,账户充值,{day} 09:00:00,{day} 09:00:05,\t,\t,\t,\t,"
        f"*三(138****0000)\t,{yuan:.2f},{yuan:.2f},0.00,0.00,0.00,0.00,0.00,,0.00,0.00,\t,{-fee:.2f},0.00,"
        for order, number, yuan, fee in trades
    ]
    above = [
        "#支付宝业务明细查询",
        f"#账号：[{seller}0156]",
        f"#起始日期：[{start}]   终止日期：[{end}]",
        "#---业务明细列表---",
    ]
    below = [
        "#---业务明细列表结束---",
        f"#交易合计：{len(trades) - refunds}笔，商家实收共1.00元",
        f"#退款合计：{refunds}笔",
    ]
    return "\r\n".join([*above, ALIPAY_HEADER, *rows, *below, "#导出时间：[2027年01月05日 09:00:00]\r\n"])


def alipay(trades):
    summary = "#支付宝业务汇总查询\r\n门店编号,门店名称,交易订单总笔数\r\n合计,,1\r\n"
    members = {"2088_业务明细(汇总).csv": summary, "2088_业务明细.csv": alipay_table(trades)}
    return zipped({name: text.encode("gbk") for name, text in members.items()})


def wechatpay(trades):
    rows = []
    for order, number, yuan, fee in trades:
        paid, refunded, state = f"{max(yuan, 0):.2f}", f"{max(-yuan, 0):.2f}", "REFUND" if yuan < 0 else "SUCCESS"
        cells = f"{today()} 09:00:05,wx1,{MCHID},0,,{number},{order},o1,NATIVE,{state},OTHERS,CNY,{paid},0.00,0,0,"
        cells += f"{refunded},0.00,,,账户充值,,{fee:.5f},0.60%,{paid},{refunded},"
        rows.append("`" + cells.replace(",", ",`"))
    summary = ["总交易单数,应结订单总金额,退款总金额,手续费总金额", f"`{len(trades)}.0,`1.00,`0.00,`0.01000\r\n"]
    return "\r\n".join([WECHAT_HEADER, *rows, *summary]).encode("utf-8-sig")


def epay(trades):
    refunds = {each.number: each for each in trades if each.yuan < 0}
    rows = ["trade_no,out_trade_no,money,fee,refundmoney,endtime,status", "900,NEVER,5.00,,,,0"]
    for order, number, yuan, fee in trades:
        back = refunds.get(number, Trade(order, number, 0))
        if yuan > 0:
            rows.append(
                f"{number},{order},{yuan},{fee + back.fee:.2f},{-back.yuan},{today()} 09:00,{1 + bool(back.yuan)}"
            )
    return "\n".join(rows).encode()


WRITERS = {"alipay": alipay, "wechatpay": wechatpay, "epay": epay}


class Ran(NamedTuple):
    output: str
    status: int
    rows: list[dict]  # of --csv


def run(command, folder, content, *arguments):
    bill, result, output = folder / "bill.csv", folder / "result.csv", io.StringIO()
    bill.write_bytes(content if isinstance(content, bytes) else content.encode())
    result.write_text("")
    status = 0
    try:
        call_command(command, bill, "--csv", result, *arguments, stdout=output)
    except CommandError as error:
        status = error.returncode
        output.write(str(error))
    return Ran(output.getvalue(), status, list(csv.DictReader(io.StringIO(result.read_text("utf-8-sig")))))
