"""new-api's billing expressions. They are matched against a few shapes, and never run."""

import re
from decimal import Decimal

from common.errors import Invalid
from imports.files import number
from imports.new_api.old_site import OldSite
from imports.prices import Fields

MAX_LENGTH = 5000
VARIABLES = {
    "p": "input_text",
    "c": "output_text",
    "cr": "cache_read",
    "cc": "cache_write_5m",
    "cc1h": "cache_write_1h",
    "img": "input_image",
    "img_o": "output_image",
    "ai": "input_audio",
    "ao": "output_audio",
}

_BRANCH = re.compile(
    r'(?:len(?P<test><=?)(?P<bound>\d{1,10})\?)?(?:tier\("[^"]*",(?P<named>[^()]*)\)|(?P<bare>[^()]*))'
)
_TERM = re.compile(r"(?P<variable>[a-z_1]+)(?:\*(?P<price>[\d.]+(?:e-?\d)?))?")


def read_expression(expression: str, old_site: OldSite) -> Fields:
    """A sum such as `tier("base", p * 2 + c * 8)`, or a chain of them by length: `len <= 200000 ? ... : ...`."""
    unread = Invalid(f"Its billing expression is more than prices by token and length: {expression[:200]}")
    if len(expression) > MAX_LENGTH:
        raise unread
    *branches, last = (_BRANCH.fullmatch(part) for part in re.sub(r"\s", "", expression).removeprefix("v1:").split(":"))
    if last is None or last["test"] or not all(branch and branch["test"] for branch in branches):
        raise unread

    tiers: list[Fields] = []
    for branch in filter(None, [*branches, last]):
        prices = {"input_text": Decimal(0), "output_text": Decimal(0)}
        stated = [_TERM.fullmatch(term) for term in (branch["named"] or branch["bare"] or "").split("+")]
        counters = {VARIABLES.get(term["variable"]) for term in stated if term}
        if None in counters or len(counters) != len(stated):
            raise unread
        for term in filter(None, stated):
            prices[VARIABLES[term["variable"]]] = old_site.yuan(number(term["price"] or 1, term["variable"]))
        if tiers and prices.keys() != tiers[0]["prices"].keys():
            raise unread
        end = int(branch["bound"]) + (branch["test"] == "<=") if branch["test"] else None
        tiers.append({"min_input": tiers[-1]["max_input"] if tiers else None, "max_input": end, "prices": prices})
    return {"prices": tiers[0]["prices"], "tiers": tiers[1:]}
