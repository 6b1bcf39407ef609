"""The tables of costs that suppliers export, apart from new-api's log."""

from collections.abc import Mapping
from typing import NamedTuple

from imports.tables import Layout


class Format(NamedTuple):
    name: str
    headings: dict[str, list[str]]  # of each column, the first that the file has is read
    required: frozenset[str]
    zone: str = ""  # the site's, if blank
    currency: str = ""
    decimals: int = 6  # that a cost is rounded to, unless it shows more

    @property
    def layout(self) -> Layout:
        return Layout(self.headings, self.required.issubset, "", tuple(self.headings))


def _known(name: str, zone: str, currency: str, decimals: int = 6, /, **headings: str) -> Format:
    return Format(
        name, {key: [heading] for key, heading in headings.items()}, frozenset(headings), zone, currency, decimals
    )


_OF_DEEPSEEK = {"model": "model", "cost": "cost", "currency": "currency", "wallet": "wallet_type"}
KNOWN = [
    _known(
        "OpenRouter", "UTC", "USD", time="created_at", id="generation_id", model="model_permaslug", cost="cost_total"
    ),
    _known("OpenRouter", "UTC", "USD", time="Date", model="Slug", cost="Usage", calls="Requests"),
    _known("DeepSeek", "Asia/Shanghai", "", time="start_time_iso", **_OF_DEEPSEEK),
    _known("DeepSeek", "UTC", "", time="utc_date", **_OF_DEEPSEEK),
    _known("Anthropic", "UTC", "USD", 2, time="usage_date_utc", model="model", cost="cost_usd"),
    _known(
        "OpenAI", "UTC", "USD", time="start_time_iso", cost="amount_value", currency="amount_currency", item="line_item"
    ),
]

# Not "amount", which in DeepSeek's other file is a number of tokens.
_USUAL_HEADINGS = {
    "time": "time created_at timestamp date day 时间 请求时间 调用时间 消费时间 创建时间 日期 账单日期",
    "cost": "cost cost_usd cost_cny 费用 费用（元） 消费金额 消费金额（元） 应付金额 金额 金额（元） 花费",
    "model": "model model_name 模型 模型名称",
    "id": "request_id upstream_id 请求ID",
    "calls": "calls requests 请求数 请求次数 调用次数",
    "currency": "currency 币种 货币",
}


def formats_for(columns: Mapping[str, str]) -> list[Format]:
    """To be tried in turn. A file whose columns the operator has named is read by those alone."""
    headings = {column: usual.split() for column, usual in _USUAL_HEADINGS.items()}
    named = set(columns.values())
    headings = {column: [each for each in usual if each not in named] for column, usual in headings.items()}
    headings |= {column: [heading] for column, heading in columns.items()}
    plain = Format("CSV", headings, frozenset({"time", "cost", *columns}))
    return [plain] if columns else [*KNOWN, plain]
