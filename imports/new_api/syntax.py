"""The part of new-api's expression language that prices are written in, as a tree."""

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

MAX_DEPTH = 100

_TOKEN = re.compile(
    r"""\s*(?:(?P<number>(?:\d[\d_]{0,24}(?:\.\d{0,24})?|\.\d{1,24})(?:[eE][-+]?\d\d?)?)|(?P<text>"[^"\\]*"|'[^'\\]*')"""
    r"|(?P<name>[A-Za-z_]\w*)|(?P<mark>&&|\|\||[<>=!]=|[-+*/<>!?:(),]))",
    re.ASCII,
)
_WORDS = {"and": "&&", "or": "||", "not": "!"}
# From the loosest to the tightest.
_LEVELS = [("||",), ("&&",), ("==", "!=", "<", "<=", ">", ">="), ("+", "-"), ("*", "/")]
_BINDING = {mark: level for level, marks in enumerate(_LEVELS) for mark in marks}


class Unreadable(Exception):
    pass


class Node(NamedTuple):
    """`kind` is "value", "variable", "call", "?" or an operator's mark."""

    kind: str
    value: Any = None  # a constant, or the name of a variable or function
    parts: tuple["Node", ...] = ()

    def walk(self) -> Iterator["Node"]:
        yield self
        for part in self.parts:
            yield from part.walk()


def parse(expression: str) -> Node:
    parser = _Parser(expression.strip().removeprefix("v1:"))
    tree = parser.choice(0)
    parser.expect("end")
    return tree


def _tokens(expression: str) -> Iterator[Node]:
    at = 0
    while at < len(expression):
        if not (token := _TOKEN.match(expression, at)):
            raise Unreadable
        at = token.end()
        if token["number"]:
            yield Node("value", Fraction(token["number"].replace("_", "")))
        elif token["text"]:
            yield Node("value", token["text"][1:-1])
        elif token["name"] in ("true", "false"):
            yield Node("value", token["name"] == "true")
        elif mark := token["mark"] or _WORDS.get(token["name"]):
            yield Node(mark)
        else:
            yield Node("variable", token["name"])


class _Parser:
    def __init__(self, expression: str) -> None:
        self.ahead = [Node("end"), *reversed(list(_tokens(expression)))]

    def take(self, kind: str) -> bool:
        is_next = self.ahead[-1].kind == kind
        if is_next:
            self.ahead.pop()
        return is_next

    def expect(self, kind: str) -> None:
        if not self.take(kind):
            raise Unreadable

    def choice(self, depth: int) -> Node:
        test = self.operation(0, depth + 1)
        if not self.take("?"):
            return test
        if_so = self.choice(depth + 1)
        self.expect(":")
        return Node("?", parts=(test, if_so, self.choice(depth + 1)))

    def operation(self, loosest: int, depth: int) -> Node:
        left = self.operand(depth)
        while _BINDING.get(mark := self.ahead[-1].kind, -1) >= loosest:
            self.ahead.pop()
            depth += 1
            left = Node(mark, parts=(left, self.operation(_BINDING[mark] + 1, depth)))
        return left

    def operand(self, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise Unreadable
        token = self.ahead.pop()
        if token.kind == "!":
            return Node("!", parts=(self.operand(depth + 1),))
        if token.kind == "(":
            inner = self.choice(depth)
            self.expect(")")
            return inner
        if token.kind == "variable" and self.take("("):
            arguments = [self.choice(depth)]
            while self.take(","):
                arguments.append(self.choice(depth))
            self.expect(")")
            return Node("call", token.value, tuple(arguments))
        if token.kind not in ("value", "variable"):
            raise Unreadable
        return token
