"""The console's set-ups are taken from the page and used as they stand."""

import html
import json
import os
import re
import shlex
import subprocess
import tomllib

import pytest

from console.setups import KEY, SETUPS
from pricing.models import ServiceLine
from tests.console.signin import signed_in
from tests.upstreams.metered import eventually
from zhangfang import demo_vendor

TOKENS = {"input_text": "2", "output_text": "8"}


@pytest.fixture
def key(site, settings):
    settings.PUBLIC_URL = site.url
    demo_vendor.add_channel(["*"], "tests")
    return site.key(site.account("alice", "10"))["key"]


def setups(**query):
    page = signed_in("alice").get("/console/connect", query).content.decode()
    return {
        slug: html.unescape(text) for slug, text in re.findall(r'<pre[^>]*><code id="(.+?)">(.*?)<', page, re.DOTALL)
    }


def models_of_the_coding_clients(**query):
    shown = setups(**query)
    return (
        json.loads(shown["claude-code"])["env"]["ANTHROPIC_MODEL"],
        tomllib.loads(shown["codex"])["model"],
        tomllib.loads(shown["gemini-cli"])["GEMINI_MODEL"],
    )


def the_bill(site):
    (call,) = eventually(lambda: site.rows("/calls"))
    return call


def test_the_page_and_its_links_come_with_the_first_channel(site):
    alice = signed_in(site.account("alice"))

    def seen():
        return alice.get("/console/connect").status_code, b"/console/connect" in alice.get("/console/").content

    assert seen() == (404, False)
    demo_vendor.add_channel(["*"], "tests")
    assert seen() == (200, True)
    assert list(setups()) == [setup.slug for setup in SETUPS]


@pytest.mark.parametrize("slug", ["openai-python", "anthropic", "genai"])
def test_a_python_example_runs_and_is_billed(site, key, slug, capsys):
    exec(setups()[slug].replace(KEY, key), {})
    assert capsys.readouterr().out.strip() == demo_vendor.TEXT
    assert (the_bill(site)["model"], the_bill(site)["flags"]) == ("card", [])


def test_the_curl_example_runs_whatever_the_model_is_called(site, key):
    name = site.ok("POST", "/models", {"name": 'it\'s-"$HOME"<模型>', "prices": TOKENS})["name"]
    command = setups(model=name)["curl"].replace(KEY, key)
    answer = json.loads(subprocess.check_output(command, shell=True, env={"PATH": os.environ["PATH"]}))
    assert answer["model"] == the_bill(site)["model"] == name
    assert models_of_the_coding_clients(model=name) == (name, name, name)


def test_each_client_gets_a_chat_model_of_its_own_maker(site, key):
    site.ok("POST", "/models", {"name": "bge-m3", "prices": {"input_text": "1", "output_text": "0"}})
    site.ok("POST", "/models", {"name": "claude-unlisted", "prices": TOKENS, "listed": False})
    site.ok("POST", "/models", {"name": "claude-usd", "prices": TOKENS, "currency": "USD"})  # there is no rate
    for name in ("claude-sonnet", "gpt-4", "gpt-5-tts", "gpt-5", "gemini-pro"):
        site.ok("POST", "/models", {"name": name, "prices": TOKENS})
    assert models_of_the_coding_clients() == ("claude-sonnet", "gpt-5", "gemini-pro")
    assert json.loads(shlex.split(setups()["curl"])[-1])["model"] == "card"


def test_the_model_is_one_that_the_chosen_key_may_call_on_its_line(site, key):
    ServiceLine.objects.create(name="economy", factor="0.5")
    limited, lined = site.key("alice", models=["cent"])["id"], site.key("alice", line="economy")["id"]
    assert set(models_of_the_coding_clients(key=limited, model="card")) == {"cent"}
    assert setups(key=lined) == {}
    site.ok("POST", "/channels", {"name": "cheap", "url": site.url, "models": ["cent"], "line": "economy"})
    assert set(models_of_the_coding_clients(key=lined)) == {"cent"}
