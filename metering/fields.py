"""Reads a request so that no other parser could read it differently.

Go's parser, which most gateways use, matches keys without regard to case and lets the last of two win.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import msgspec

from metering.errors import Refused, invalid

Json = dict[str, Any]

MAX_COUNT = 10**9
_CAPITAL = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")


def parse_json(body: bytes) -> Json:
    try:
        value = _decode(body.decode())
    except (ValueError, RecursionError) as cause:
        raise invalid(f"The body is not valid JSON: {cause}") from None
    if type(value) is not dict:
        raise invalid("The body must be a JSON object.")
    return value


def encode_json(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:  # half of a surrogate pair, as a client leaves when it cuts a text short
        return json.dumps(value, separators=(",", ":")).encode()


def without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        name = Counter(name for name, _ in pairs).most_common(1)[0][0][:100]
        raise invalid(f"The key {name!r} is given twice.")
    return fields


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number")


_decode = json.JSONDecoder(object_pairs_hook=without_repeats, parse_constant=_no_constant).decode


def snake_case(name: str) -> str:
    return _CAPITAL.sub("_", name).lower()


@lru_cache(maxsize=1024)
def _spellings(name: str) -> tuple[str, tuple[str, str]]:
    first, *others = name.split("_")
    return name.replace("_", ""), (name, first + "".join(word.title() for word in others))


class Fields:
    """One object of a request. Names are asked for in snake case, and a value of the wrong type is refused."""

    __slots__ = ("_by_folded", "data", "path")

    def __init__(self, data: Json, path: str = "") -> None:
        self.data, self.path = data, path
        self._by_folded: dict[str, list[str]] = {}
        for key in data:
            self._by_folded.setdefault(key.casefold().replace("_", ""), []).append(key)

    def key(self, name: str) -> str | None:
        """How the request spells this name, if it has it. Gemini takes snake case and camel case as one key."""
        folded, spellings = _spellings(name)
        found = self._by_folded.get(folded)
        if not found:
            return None
        if len(found) > 1 or found[0] not in spellings:
            raise self.refuse(name, f"must be given once, and not as {found[-1]!r}")
        return found[0]

    def get(self, name: str) -> Any:
        if _spellings(name)[0] not in self._by_folded:
            return None
        return self.data.get(self.key(name) or name)

    def exact(self, name: str) -> Any:
        """For a protocol with one spelling, whose upstream would ignore the other."""
        if (key := self.key(name)) not in (name, None):
            raise self.refuse(name, f"must be given once, and not as {key!r}")
        return self.data.get(name)

    def text(self, name: str) -> str | None:
        value = self.get(name)
        if value is not None and type(value) is not str:
            raise self.refuse(name, "must be a string")
        return value

    def flag(self, name: str) -> bool:
        value = self.exact(name)
        if value is not None and type(value) is not bool:
            raise self.refuse(name, "must be true or false")
        return bool(value)

    def count(self, name: str) -> int | None:
        """Zero and less are None, since upstreams take them as "no limit"."""
        value = self.get(name)
        if value is None:
            return None
        if type(value) not in (int, float) or not -MAX_COUNT <= value <= MAX_COUNT or value != int(value):
            raise self.refuse(name, "must be a whole number")
        return int(value) if value > 0 else None

    def part(self, name: str) -> "Fields":
        """An object inside this one. An absent one is empty."""
        value = self.get(name)
        if value is None:
            return NO_FIELDS
        if type(value) is not dict:
            raise self.refuse(name, "must be an object")
        return Fields(value, f"{self.path}{name}.")

    def parts(self, name: str) -> Iterator["Fields"]:
        """The objects in a list. Gemini takes a lone object as a list of one."""
        value = self.get(name)
        if type(value) is dict:
            value = [value]
        if type(value) is list:
            path = f"{self.path}{name}."
            yield from (Fields(each, path) for each in value if type(each) is dict)

    def refuse(self, name: str, cause: str) -> Refused:
        return invalid(f"The parameter '{self.path}{name}' {cause}.", self.path + name)


NO_FIELDS = Fields({})


def first_id(candidates: Iterable[Any]) -> str | None:
    """The first of an upstream's values that can be kept as an id."""
    return next((found[:200] for found in candidates if type(found) is str and found and found.isprintable()), None)
