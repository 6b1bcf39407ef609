"""A key's own group, as a line whose factor is the group's ratio."""

from decimal import Decimal
from functools import partial

from common.errors import Invalid
from imports.files import identifier
from imports.new_api.users import User, Users
from imports.preview import Preview
from ledger.money import plain
from pricing.deals import create_deal
from pricing.lines import save_line
from pricing.models import Deal, ServiceLine

ANY_GROUP = "auto"


class Lines:
    def __init__(self, preview: Preview, users: Users) -> None:
        self.preview, self.users = preview, users
        self.factors = dict(ServiceLine.objects.values_list("name", "factor"))
        self.deals = set(Deal.objects.filter(account__isnull=False).values_list("account", "line"))
        self.added: set[str] = set()

    def check(self, group: str) -> None:
        identifier(group, "A group")
        if group == ANY_GROUP:
            raise Invalid(f"Its group is {ANY_GROUP}, which stands for several groups and is no one line.")
        if group not in self.factors and group not in self.users.ratios:
            raise Invalid(f"The ratio of its group is not known. Give --group-ratio {group}=RATIO.")

    def add(self, group: str, owner: User) -> None:
        if group not in self.added:
            self._add_line(group)
        # There a key's group replaces its owner's ratio. Here a line multiplies a plan, and only a deal replaces one.
        if self.users.needs_plan(owner.group) and (owner.account_id, group) not in self.deals:
            self.deals.add((owner.account_id, group))
            factor = self.factors[group]
            deal = partial(create_deal, account=owner.account_id, line=group, factor=factor)
            self.preview.change(owner.account_id, f"deal on the line {group}, factor {plain(factor)}", deal)

    def _add_line(self, group: str) -> None:
        self.added.add(group)
        subject, ratio = f"Group {group}", self.users.ratios.get(group)
        if group not in self.factors:
            factor = self.factors[group] = self.users.ratios[group]
            action = partial(_create_line, group, factor)
            self.preview.change(subject, f"new line, factor {plain(factor)}", action, sets_prices=True)
            self.preview.note(subject, "Any customer can choose this line. The meter serves it once it has a channel.")
        elif ratio is not None and ratio != self.factors[group]:
            self.preview.note(subject, f"The line of this name keeps its own factor. The ratio was {plain(ratio)}.")


def _create_line(name: str, factor: Decimal, actor: str) -> None:
    save_line(ServiceLine(), actor, name=name, factor=factor)
