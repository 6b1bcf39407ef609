"""The calls that a tier's or a variant's bounds take in."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pricing.definition.shape import Tier, Variant

_NO_BOUND = 2**62


class Lengths(NamedTuple):
    input: range
    output: range
    total: range

    @classmethod
    def of(cls, rule: Tier | Variant) -> "Lengths":
        return cls(
            _between(rule.min_input, rule.max_input),
            _between(rule.min_output, rule.max_output),
            _between(rule.min_total, rule.max_total),
        )

    def hold(self, input_length: int, output_length: int) -> bool:
        return (
            input_length in self.input and output_length in self.output and input_length + output_length in self.total
        )

    @property
    def is_empty(self) -> bool:
        if not (self.input and self.output and self.total):
            return True
        shortest, longest = self.input[0] + self.output[0], self.input[-1] + self.output[-1]
        return shortest > self.total[-1] or longest < self.total[0]

    def hidden_by(self, earlier: Sequence["Lengths"]) -> list[int]:
        """The places of earlier bounds that between them take all of these calls. Empty if any call is left."""
        overlapping = [place for place, other in enumerate(earlier) if not self._within(other).is_empty]
        for place in overlapping:
            if not any(self._outside(earlier[place])):
                return [place]
        return overlapping if self._is_covered([earlier[place] for place in overlapping]) else []

    def _is_covered(self, others: list["Lengths"]) -> bool:
        for place, other in enumerate(others):
            if not self._within(other).is_empty:
                return all(piece._is_covered(others[place + 1 :]) for piece in self._outside(other))
        return False

    def _within(self, other: "Lengths") -> "Lengths":
        return Lengths(*map(_shared, self, other))

    def _outside(self, other: "Lengths") -> Iterator["Lengths"]:
        """What `other` leaves, in pieces that do not overlap."""
        rest = list(self)
        for axis, theirs in enumerate(other):
            for side in (range(theirs.start), range(theirs.stop, _NO_BOUND)):
                piece = Lengths._make([*rest[:axis], _shared(rest[axis], side), *rest[axis + 1 :]])
                if not piece.is_empty:
                    yield piece
            rest[axis] = _shared(rest[axis], theirs)


def _between(least: int | None, most: int | None) -> range:
    return range(least or 0, _NO_BOUND if most is None else most)


def _shared(ours: range, theirs: range) -> range:
    return range(max(ours.start, theirs.start), min(ours.stop, theirs.stop))


EVERY_LENGTH = Lengths.of(Tier())
