import pytest

from pricing.models import ServiceLine
from pricing.pricebook import current_pricebook
from tests.backoffice.staff import Form, errors_of, staff, text_of
from tests.upstreams.vendor import KEY, Vendor
from upstreams.models import Channel
from upstreams.routing import router_for

CHANNEL = {"name": "main", "url": "http://127.0.0.1:3000/v1/", "key": KEY, "models": ["card"]}
ADMIN = "/admin/upstreams/channel/"


def served_by(asked, model=None, line=None):
    choice = router_for(current_pricebook()).choose(asked, model or asked, line)
    return choice and (choice.upstream.name, choice.upstream_model)


def test_a_channels_key_is_never_shown_or_logged(site):
    channel = site.ok("POST", "/channels", CHANNEL)
    changed = site.ok("PATCH", f"/channels/{channel['id']}", {"key": f"{KEY}-2", "paused": True})
    root = staff()
    pages = [root.get(f"{ADMIN}{channel['id']}/{page}/").text for page in ("change", "edit")]
    events = site.rows("/events")
    assert KEY not in str([channel, changed, site.rows("/channels"), events, pages])
    assert {"channel.created", "channel.key_replaced", "channel.changed"} <= {event["type"] for event in events}
    assert Channel.objects.get().key == f"{KEY}-2"


def test_a_channels_key_is_not_sent_to_a_new_address(site):
    path = f"/channels/{site.ok('POST', '/channels', CHANNEL)['id']}"
    assert site.refused("PATCH", path, {"url": "http://127.0.0.1:3001"}) == (400, "invalid_request", "key")
    assert site.ok("PATCH", path, {"url": "http://127.0.0.1:3001", "key": "other"})["url"].endswith("3001")
    assert site.send("DELETE", path).status_code == 204


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("url", "127.0.0.1:3000"),
        ("url", "http://user:secret@127.0.0.1"),
        ("url", "http://127.0.0.1/?key=secret"),
        ("key", "密钥"),
        ("models", []),
        ("models", ["*-mini"]),
        ("upstream_models", {"a*": "b"}),
        ("line", "unknown"),
    ],
)
def test_a_bad_field_is_named(site, field, value):
    assert site.refused("POST", "/channels", CHANNEL | {field: value}) == (400, "invalid_request", field)


def test_the_longest_match_on_the_keys_line_serves(site):
    ServiceLine.objects.create(name="economy")
    for name, fields in {
        "all": {"models": ["*"]},
        "gpts": {"models": ["gpt-*"], "upstream_models": {"gpt-5": "openai/gpt-5"}},
        "exact": {"models": ["gpt-4o"]},
        "paused": {"models": ["gpt-5"], "paused": True},
        "cheap": {"models": ["gpt-*"], "line": "economy"},
    }.items():
        site.ok("POST", "/channels", CHANNEL | fields | {"name": name})
    assert site.refused("POST", "/channels", CHANNEL | {"name": "all"}) == (409, "conflict", "name")
    assert [served_by(model) for model in ("claude", "gpt-5", "gpt-4o")] == [
        ("all", None),
        ("gpts", "openai/gpt-5"),
        ("exact", None),
    ]
    assert served_by("an-alias", "gpt-4o") == ("exact", "gpt-4o")
    assert [served_by(model, line="economy") for model in ("gpt-4o", "claude")] == [("cheap", None), None]


def test_an_operator_adds_edits_and_tests_a_channel_in_the_admin(site):
    root = staff()
    with Vendor() as vendor:
        typed = {"name": "main", "url": f"{vendor.url}/v1", "key": KEY, "upstream_models": "card ＝ theirs"}
        page = Form(root, f"{ADMIN}add/").save(typed, models="card，new")
        assert "Not served until they have a price" in text_of(page)
        channel = Channel.objects.get()
        Form(root, f"{ADMIN}{channel.pk}/edit/").save(name="renamed")
        changed = site.rows("/events?type=channel.changed")[0]["detail"]
        assert changed == {"channel": "renamed", "name": {"from": "main", "to": "renamed"}}

        vendor.answer({"data": [{"id": "theirs"}]})
        page = Form(root, f"{ADMIN}{channel.pk}/test/").send()
        assert "listed 1 models" in page.text
        assert "does not list: new." in page.text
        assert (vendor.seen[0].path, vendor.seen[0].headers["authorization"]) == ("/v1/models", f"Bearer {KEY}")

        vendor.answer({}, 401)
        assert errors_of(Form(root, f"{ADMIN}{channel.pk}/test/").send()) == [
            "The upstream refused the key, with status 401."
        ]
    assert "could not be reached" in errors_of(Form(root, f"{ADMIN}{channel.pk}/test/").send())[0]
