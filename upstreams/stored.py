"""Which account made each object that an upstream keeps."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import timedelta

from django.db.models.functions import Now

from common import db
from common.errors import Invalid
from common.limits import MAX_ID_LENGTH
from upstreams.models import StoredObject

KEPT_FOR = timedelta(days=31)  # OpenAI keeps a response for 30 days


class _StoredRow(db.Row):
    object_id: str
    account: str


_INSERT = db.insert_sql(StoredObject, _StoredRow) + " ON CONFLICT DO NOTHING"


class Owners:
    def __init__(self, object_ids: Collection[str]) -> None:
        self._accounts: dict[str, set[str]] = defaultdict(set)
        if storable := list(filter(is_storable, object_ids)):
            for object_id, account in StoredObject.objects.filter(object_id__in=storable).values_list("pk", flat=True):
                self._accounts[object_id].add(account)

    def check(self, account: str, references: Collection[str], mentions: Collection[str]) -> None:
        """A mention comes with its content, so it may be of an object that was never stored."""
        for object_id in (*references, *(each for each in mentions if each in self._accounts)):
            if account not in self._accounts.get(object_id, ()):
                raise Invalid(f"Your account has no stored object with the id {object_id[:MAX_ID_LENGTH]!r}.")


def remember(owned: Sequence[tuple[str, str]]) -> None:
    """Each pair is an object's id and its account."""
    rows = [_StoredRow(object_id, account) for object_id, account in owned if is_storable(object_id)]
    db.write_together([db.Write(_INSERT, sorted(rows, key=str))])


def forget_old() -> None:
    StoredObject.objects.filter(created_at__lt=Now() - KEPT_FOR).delete()


def is_storable(object_id: str) -> bool:
    return len(object_id) <= MAX_ID_LENGTH and object_id.isprintable()
