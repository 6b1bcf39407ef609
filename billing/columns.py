"""The packed columns of a stored charge. They take a fraction of the space of JSON, and are stored for ever.

`lines` is "code quantity unit_price time_multiplier" for each line, and "code quantity" for what was counted but not
billed. `cost_lines` is "code quantity unit_price". `legs` is "source micro", where the source is p for the personal
wallet or t for the team's, followed by a credit's id if it was not cash. Commas separate the entries.
"""

from collections.abc import Iterable, Sequence
from decimal import Decimal

from pricing.quote import Quote
from pricing.tariff import Rate
from pricing.units import Counters, Quantity, unit_of, unit_with_code
from wallets.sources import Leg


def pack_lines(quote: Quote) -> str:
    entries, billed = [], set()
    for line in quote.lines:
        entries.append(f"{unit_of(line.category).code} {line.quantity} {line.unit_price} {line.time_multiplier}")
        billed.add(line.category)
    if len(billed) < len(quote.counters):
        entries += [
            f"{unit_of(name).code} {quantity}" for name, quantity in quote.counters.items() if name not in billed
        ]
    return ",".join(entries)


def pack_cost_lines(cost_lines: Iterable[tuple[str, Quantity, str]]) -> str:
    return ",".join([f"{unit_of(name).code} {quantity} {unit_price}" for name, quantity, unit_price in cost_lines])


def read_counters(lines: str) -> Counters:
    counters: Counters = {}
    for name, quantity, _prices in _entries(lines):
        counters[name] = counters.get(name, 0) + quantity
    return counters


def read_pieces(lines: str) -> list[tuple[str, Quantity, Rate]]:
    """The billed lines, as `pricing.quote.bill` takes them."""
    return [
        (name, quantity, Rate.of(name, *map(Decimal, prices))) for name, quantity, prices in _entries(lines) if prices
    ]


def read_cost_lines(cost_lines: str) -> list[tuple[str, Quantity, str]]:
    return [(name, quantity, unit_price) for name, quantity, (unit_price,) in _entries(cost_lines)]


def pack_legs(legs: Sequence[Leg], personal_wallet_id: int) -> str | None:
    """None for a single payment in cash, which the amounts paid describe by themselves."""
    if not legs or (len(legs) == 1 and not legs[0].credit_id):
        return None
    return ",".join(
        [f"{'p' if leg.wallet_id == personal_wallet_id else 't'}{leg.credit_id or ''} {leg.micro}" for leg in legs]
    )


def read_legs(legs: str, wallet_id: int, team_wallet_id: int) -> list[Leg]:
    wallets = {"p": wallet_id, "t": team_wallet_id}
    entries = [entry.split() for entry in legs.split(",")]
    return [
        Leg(wallets[source[0]], int(source[1:]) if source[1:] else None, int(micro))
        for source, micro in entries
        if int(micro)
    ]


def _entries(packed: str) -> list[tuple[str, Quantity, list[str]]]:
    entries = [entry.split() for entry in packed.split(",") if entry]
    return [
        (unit_with_code(code).name, int(count) if count.isdigit() else Decimal(count), prices)
        for code, count, *prices in entries
    ]
