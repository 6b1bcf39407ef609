import json
import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/billing.md"


def test_the_worked_examples_come_to_what_the_docs_say(site):
    examples = [
        json.loads(block) for block in re.findall(r"```json example\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    ]
    assert len(examples) >= 4
    site.account("alice")
    for number, example in enumerate(examples):
        model = site.ok("POST", "/models", {"name": f"example-{number}"} | example["model"])["name"]
        bill = site.ok("POST", "/quote", {"account": "alice", "model": model} | example["call"])
        assert {name: bill[name] for name in example["bill"]} == example["bill"]
