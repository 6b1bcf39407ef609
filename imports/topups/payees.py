"""The account or team that a cell names, even where a spreadsheet took its id for a number."""

from collections import defaultdict
from collections.abc import Iterable

from django.utils.translation import gettext as _

from accounts.models import Account, Owner, Team
from common.errors import Invalid
from imports import cells
from imports.cells import Text
from imports.tables import Row


class Payees:
    """The accounts or teams that some rows could mean."""

    def __init__(self, model: type[Account] | type[Team], rows: Iterable[Row]) -> None:
        self.is_team = model is Team
        written = {row.fields.get("team" if self.is_team else "account", "") for row in rows}
        ids = {str(id) for id in written | set(map(cells.as_typed, written)) if id.isprintable()}
        numbers = {cells.as_excel_leaves(id) for id in ids if id[:1].isdigit()}
        self.alike: dict[str, list[str]] = defaultdict(list)
        for id in model.objects.filter(pk__regex=r"^[0-9]+$").values_list("pk", flat=True) if numbers else ():
            if (left := cells.as_excel_leaves(id)) in numbers:
                self.alike[left].append(id)
                ids.add(id)
        self.by_id: dict[str, Owner] = dict(model.objects.in_bulk(ids))

    def find(self, cell: str) -> Owner:
        id = cell if cell in self.by_id else cells.as_typed(cell)
        left = cells.as_excel_leaves(id)
        may_be_rewritten = not id.startswith("0") and (id == left or not id.isdigit())
        if id in self.by_id and (isinstance(id, Text) or not may_be_rewritten):
            return self.by_id[id]
        meant = sorted({*(self.alike.get(left, ()) if may_be_rewritten else ()), *self.by_id.keys() & {id}})
        if len(meant) > 1 or (meant and meant != [id] and len(left) > cells.EXCEL_DIGITS):
            raise Invalid(
                _("Excel may have changed the id %(id)s, which could be %(ids)s. Write it after an apostrophe.")
                % {"id": id, "ids": " / ".join(meant)}
            )
        if meant:
            return self.by_id[meant[0]]
        cells.check_has_its_digits(id)
        raise Invalid((_("No team has the id %r.") if self.is_team else _("No account has the id %r.")) % id[:200])
