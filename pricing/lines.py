"""Lines: classes of service, such as official or economy, each with a factor on what is due."""

from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from common import db
from common.errors import Conflict, Invalid
from common.models import PRICE_CHANGES
from ledger import events
from pricing.models import ServiceLine


def unknown_line(name: str) -> Invalid:
    return Invalid(_("No line is named %r.") % name, "line")


def find_line(name: str) -> ServiceLine:
    if line := ServiceLine.objects.filter(name=name).first():
        return line
    raise unknown_line(name)


@transaction.atomic
def save_line(line: ServiceLine, actor: str, **changes: Any) -> ServiceLine:
    """Create a line (pass `ServiceLine()` and a `name`), or change its `description` or `factor`."""
    db.advisory_lock(PRICE_CHANGES)
    name = changes.pop("name", line.name)
    if line._state.adding:
        if ServiceLine.objects.filter(name=name).exists():
            raise Conflict(_("A line already has this name."), "name")
        line.name = name
    elif name != line.name:
        raise Invalid(_("A line's name cannot change, because keys and calls refer to it."), "name")
    events.save_changes(line, changes, "line.changed", actor, about={"line": name})
    return line
