import csv

import pytest

from tests.imports.running import run, write_json


@pytest.fixture
def credit(site, tmp_path):
    site.account("alice"), site.account("bob")

    def credit(content, *options):
        (tmp_path / "sheet").write_bytes(content.encode() if isinstance(content, str) else content)
        return run("import_topups", tmp_path / "sheet", "--yes", *options)

    return credit


@pytest.fixture
def take(books, tmp_path):
    def take(entries, *options):
        file = write_json(tmp_path / "prices.json", entries)
        return run("import_litellm", file, *(options or ["*"]), "--usd-cny", "7", "--yes")

    return take


@pytest.fixture
def move(site, tmp_path):
    def move(*options, models=None, ratios=None, **tables):
        arguments = ["--rate", "7.3", "--yes", *options]
        for name, rows in tables.items():
            with (tmp_path / f"{name}.csv").open("w", newline="") as file:
                csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
            arguments += [f"--{name}", file.name]
        if models:
            answer = {"success": True, "data": models, "group_ratio": ratios}
            arguments += ["--pricing", write_json(tmp_path / "pricing.json", answer)]
        return run("import_new_api", *arguments)

    return move
