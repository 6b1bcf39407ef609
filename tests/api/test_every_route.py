"""These walk the OpenAPI document, so a new route is covered as soon as it exists."""

import os
import re
from contextlib import suppress
from unittest import SkipTest
from urllib.parse import urlencode

import pytest
import schemathesis
from django.core.management import call_command
from django.urls import URLResolver, get_resolver
from hypothesis import Phase, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from gateway.routes import Gateway

ANY_PERIOD = {"from": "2020-01-01", "to": "2099-01-01"}
EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "8"))
GATEWAYS = {f"POST /{path}" for path in ("authorize", "release", "settle", "settle/batch", "quote")}
CUSTOMERS_ALONE = {
    "GET /me",
    "PATCH /me",
    "POST /me/redeem",
    "GET /me/plans",
    "POST /me/purchases",
    "GET /me/renewal",
    "PUT /me/renewal",
    "DELETE /me/renewal",
}
SHARED = {
    *("GET /calls", "GET /calls.csv", "GET /calls/{request_id}", "GET /trace/{trace_id}/billing"),
    *("GET /usage/daily", "GET /usage/daily.csv", "GET /statement", "GET /statement.csv"),
    *(
        "GET /rebates",
        "GET /credits",
        "GET /invitation",
        "GET /catalogue",
        "GET /purchases",
        "GET /balance-alerts",
        "PUT /balance-alerts",
    ),
}


@pytest.fixture
def document(site):
    return site.http.get(f"{site.url}/api/openapi.json").json()


@pytest.fixture
def routes(document):
    paths = {
        path.removeprefix("/api/v1"): item for path, item in document["paths"].items() if path.startswith("/api/v1")
    }
    return [f"{method.upper()} {path}" for path, item in paths.items() for method in item]


def fill(route, value):
    method, path = route.split()
    return method, re.sub(r"{\w+}", value, path)


def test_the_document_is_valid_and_lists_every_route(document, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", f"--file={tmp_path / 'schema'}")

    def served(resolver, prefix):
        for entry in resolver.url_patterns:
            path = prefix + str(entry.pattern)
            yield from served(entry, path) if isinstance(entry, URLResolver) else [re.sub("<.*?>", "{}", path)]

    documented = {re.sub("{.*?}", "{}", path) for path in document["paths"]}
    assert {path for path in served(get_resolver(), "/") if path.startswith("/api/v1")} < documented


def test_the_docs_page_loads_nothing_from_another_host(site):
    assets = re.findall(r'(?:src|href)="(.*?)"', site.http.get(f"{site.url}/api/docs").text)
    assert len(assets) >= 3
    assert {
        site.http.get(site.url + asset).status_code if asset.startswith("/static/") else asset for asset in assets
    } == {200}


def test_each_route_admits_only_its_own_kinds_of_credential(site, routes):
    customer = site.key(site.account("alice"))["key"]
    allowed = {site.gateway: GATEWAYS, customer: SHARED | CUSTOMERS_ALONE, site.operator: set(routes) - CUSTOMERS_ALONE}
    for route in routes:
        method, path = fill(route, "0")
        assert [site.send(method, path, {}, token=token).status_code for token in (None, "wrong")] == [401, 401], route
        for token, its_routes in allowed.items():
            status = site.send(method, path, {}, token=token).status_code
            assert status in ((200, 204, 400, 404) if route in its_routes else (403,)), route


def customers_reads(document):
    """Each GET under /api/v1 that the document opens to customers."""
    return {
        f"GET {path.removeprefix('/api/v1')}": item["get"]
        for path, item in document["paths"].items()
        if path.startswith("/api/v1") and re.search(r"For: .*customer", item.get("get", {}).get("description", ""))
    }


def questions_about(operation, theirs):
    """The plain question, and one for each parameter that can name something of another's."""
    parameters = {each["name"]: each for each in operation.get("parameters", []) if each["in"] == "query"}
    plain = {name: ANY_PERIOD[name] for name, each in parameters.items() if each.get("required")}
    yield None, plain
    for name in sorted(parameters.keys() & theirs.keys()):
        yield name, plain | {name: theirs[name]}


def test_a_customer_reaches_nothing_of_anothers(site, document):
    site.ok("PATCH", "/site", {"rebate_rate": "0.1"})
    site.account("theirs", "7.77", team=site.team("acme"))
    site.spend(site.account("theirs-too", "1", inviter="theirs"), trace_id="theirs")
    their_key = site.key("theirs")
    site.give("1", account="theirs", note="theirs")
    site.spend("theirs", request_id="theirs", key_id=their_key["id"], channel="north")
    site.catch_up()
    mine = site.key(site.account("alice", team="acme"))["key"]
    theirs = dict.fromkeys(("account", "request_id", "trace_id"), "theirs")
    theirs |= {"team": "acme", "key_id": their_key["id"], "channel": "north", "group_by": "account"}
    secret, shown_to_them = re.compile(r"theirs|7\.7[67]"), set()

    reads = customers_reads(document)
    assert reads.keys() == {route for route in SHARED | CUSTOMERS_ALONE if route.startswith("GET")}
    for route, operation in reads.items():
        in_path = [each["schema"]["type"] for each in operation.get("parameters", []) if each["in"] == "path"]
        _, path = fill(route, str(their_key["id"]) if "integer" in in_path else "theirs")
        for name, query in questions_about(operation, theirs):
            address = f"{path}?{urlencode(query)}"
            answer = site.send("GET", address, token=mine)
            if answer.status_code == 200:
                assert not secret.search(answer.text), address
                assert name != "account" and "{" not in route, address
            elif answer.status_code == 400:
                # Only the refusal of this very filter counts. Any other 400 means that the question was never put.
                assert name and "Only an operator" in answer.text, (address, answer.text)
            else:
                has_none = route == "GET /me/renewal"
                assert answer.status_code == 404 and (name or "{" in route or has_none), (address, answer.text)
            if secret.search(site.send("GET", address, token=their_key["key"]).text):
                shown_to_them.add(route)

    # The same questions do find it all when its owner asks.
    assert {"GET /me", "GET /calls", "GET /calls.csv", "GET /calls/{request_id}", "GET /statement"} <= shown_to_them
    assert site.refused("PUT", "/balance-alerts", {"account": "theirs", "threshold": None}, token=mine)[0] == 404


def test_the_document_does_not_promise_that_a_503_moved_no_money(document):
    for path in "/api/v1/settle", "/api/v1/topups":
        responses = document["paths"][path]["post"]["responses"]
        described = {status: each["description"] for status, each in responses.items()}
        assert [status for status in described if "no money moved" in described[status]] == ["4XX"]
        assert "unknown" in described["503"]


def test_making_the_document_starts_no_gateway(monkeypatch, tmp_path):
    monkeypatch.setattr(Gateway, "__init__", None)
    call_command("spectacular", f"--file={tmp_path / 'schema'}")
    assert "/api/v1/settle/batch" in (tmp_path / "schema").read_text()


def test_generated_requests_get_no_server_error_and_answers_match_the_document(site, document, subtests):
    key = site.key(site.account("0", "9", team=site.team("0")))
    site.spend("0", request_id="0")
    site.catch_up()
    schema = schemathesis.openapi.from_dict(document)
    for operation in (result.ok() for result in schema.get_all_operations()):
        token = key["key"] if re.search("/me\\b|/dashboard/|/user/", operation.path) else site.operator
        for mode in schemathesis.GenerationMode:

            @settings(max_examples=EXAMPLES, phases=[Phase.generate])
            @given(case=operation.as_strategy(generation_mode=mode))
            def send(token, case):
                checks = [not_a_server_error, response_schema_conformance]
                case.call_and_validate(site.url, headers={"Authorization": f"Bearer {token}"}, checks=checks)

            # A route that takes no input has no wrong input.
            with subtests.test(operation.label), suppress(Unsatisfiable, SkipTest):
                send(token)
