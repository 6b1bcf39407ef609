import json
import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs/prices.md"
EXAMPLES = re.findall(r"```json example\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)


def test_the_page_has_its_examples():
    assert len(EXAMPLES) >= 10


@pytest.mark.parametrize("example", list(map(json.loads, EXAMPLES)))
def test_a_worked_example_comes_to_what_the_docs_say(site, example):
    site.account("alice")
    site.ok("POST", "/models", {"name": "example"} | example["model"])
    for kind in ("lines", "deals"):
        for body in example.get(kind, ()):
            site.ok("POST", f"/{kind}", body)
    bill = site.ok("POST", "/quote", {"account": "alice", "model": "example"} | example["call"])
    assert {name: bill[name] for name in example["bill"]} == example["bill"]
