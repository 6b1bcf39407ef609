from collections.abc import Collection
from copy import copy, deepcopy
from typing import Any

from backoffice.base import ActionPage, Preview
from pricing import below_cost


class AsksBelowCost(ActionPage):
    """Rehearses `perform`, and asks first if it would sell below cost. So `perform` may change the database alone."""

    def confined_to(self, form: Any) -> dict[str, Collection[str]]:
        """The `models` or the `accounts` that the change can touch, if not all."""
        return {}

    def preview(self, form: Any) -> Preview | None:
        warnings = self.losses(form)
        return Preview(warnings=warnings) if warnings else None

    def losses(self, form: Any) -> list[str]:
        understudy = copy(self)
        understudy.row = deepcopy(self.row)  # a service also changes the row that it is handed
        return below_cost.rehearse(lambda: understudy.perform(form), **self.confined_to(form))


class AsksAboutAccount(AsksBelowCost):
    """For a page of one account."""

    def confined_to(self, form: Any) -> dict[str, Collection[str]]:
        return {"accounts": [self.row.pk]}
