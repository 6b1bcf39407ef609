from rich.console import Console
from rich.table import Table


class Report:
    """A table of figures, each beside its target."""

    def __init__(self) -> None:
        self._table = Table("Work", "Measured", "Target", "")

    def note(self, work: str, measured: str) -> None:
        self._add(work, measured, "", "")

    def ratio(self, work: str, rate: float, baseline: float, target: float) -> None:
        measured = f"{rate:,.0f} a second, {rate / baseline:.2f} x"
        self._add(work, measured, f"{target:g} x", "met" if rate >= target * baseline else "MISSED")

    def under(self, work: str, value: float, limit: float, unit: str) -> None:
        self._add(work, f"{value:,.1f} {unit}", f"under {limit:g}", "met" if value < limit else "MISSED")

    def print(self) -> None:
        Console(width=120).print(self._table)

    def _add(self, work: str, measured: str, target: str, verdict: str) -> None:
        print(f"{work}: {measured}", flush=True)
        self._table.add_row(work, measured, target, verdict)
