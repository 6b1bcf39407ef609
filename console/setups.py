"""What a customer copies into each common client. Names are quoted for the language that they stand in."""

import json
import shlex
from collections.abc import Callable
from typing import Any, NamedTuple

from django.utils.translation import gettext_lazy as _

KEY = "YOUR_API_KEY"


class Setup(NamedTuple):
    slug: str
    title: str
    family: str  # what the names of the models that are made for this client have in them
    write: Callable[[str, str], str]  # from the site's address and a model
    advice: Any


def _quoted(text: str) -> str:
    """A string of Python, JavaScript, JSON or TOML."""
    return json.dumps(text, ensure_ascii=False)


def _curl(url: str, model: str) -> str:
    body = json.dumps({"model": model, "messages": [{"role": "user", "content": "Hello"}]}, ensure_ascii=False)
    return f"""\
curl {shlex.quote(f"{url}/v1/chat/completions")} \\
  -H 'Authorization: Bearer {KEY}' \\
  -H 'Content-Type: application/json' \\
  -d {shlex.quote(body)}"""


def _openai_python(url: str, model: str) -> str:
    return f"""\
from openai import OpenAI

client = OpenAI(base_url={_quoted(f"{url}/v1")}, api_key="{KEY}")
reply = client.chat.completions.create(
    model={_quoted(model)},
    messages=[{{"role": "user", "content": "Hello"}}],
)
print(reply.choices[0].message.content)"""


def _openai_node(url: str, model: str) -> str:
    return f"""\
import OpenAI from "openai";

const client = new OpenAI({{ baseURL: {_quoted(f"{url}/v1")}, apiKey: "{KEY}" }});
const reply = await client.chat.completions.create({{
  model: {_quoted(model)},
  messages: [{{ role: "user", content: "Hello" }}],
}});
console.log(reply.choices[0].message.content);"""


def _anthropic_python(url: str, model: str) -> str:
    return f"""\
from anthropic import Anthropic

client = Anthropic(base_url={_quoted(url)}, api_key="{KEY}")
reply = client.messages.create(
    model={_quoted(model)},
    max_tokens=1024,
    messages=[{{"role": "user", "content": "Hello"}}],
)
print(reply.content[-1].text)"""


def _genai_python(url: str, model: str) -> str:
    return f"""\
from google import genai

client = genai.Client(api_key="{KEY}", http_options={{"base_url": {_quoted(url)}}})
reply = client.models.generate_content(model={_quoted(model)}, contents="Hello")
print(reply.text)"""


def _claude_code(url: str, model: str) -> str:
    # Without the last three it calls models of its own choice, which the site may not sell.
    roles = ("MODEL", "DEFAULT_OPUS_MODEL", "DEFAULT_SONNET_MODEL", "DEFAULT_HAIKU_MODEL")
    variables = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_AUTH_TOKEN": KEY}
    variables |= {f"ANTHROPIC_{role}": model for role in roles}
    return json.dumps({"env": variables}, ensure_ascii=False, indent=2)


def _codex(url: str, model: str) -> str:
    return f"""\
model = {_quoted(model)}
model_provider = "relay"

[model_providers.relay]
name = "Relay"
base_url = {_quoted(f"{url}/v1")}
wire_api = "responses"
experimental_bearer_token = "{KEY}"
"""


def _gemini_cli(url: str, model: str) -> str:
    return f"""\
GOOGLE_GEMINI_BASE_URL={_quoted(url)}
GEMINI_API_KEY="{KEY}"
GEMINI_MODEL={_quoted(model)}"""


SETUPS = (
    Setup("curl", "curl", "", _curl, _("Run it in a terminal.")),
    Setup("openai-python", "OpenAI SDK · Python", "", _openai_python, _("First run: pip install openai")),
    Setup("openai-node", "OpenAI SDK · Node.js", "", _openai_node, _("First run: npm install openai")),
    Setup("anthropic", "Anthropic SDK · Python", "claude", _anthropic_python, _("First run: pip install anthropic")),
    Setup("genai", "Google Gen AI SDK · Python", "gemini", _genai_python, _("First run: pip install google-genai")),
    Setup(
        "claude-code", "Claude Code", "claude", _claude_code, _("Put it in ~/.claude/settings.json, then run claude.")
    ),
    Setup("codex", "Codex", "gpt", _codex, _("Put it at the top of ~/.codex/config.toml, then run codex.")),
    Setup(
        "gemini-cli",
        "Gemini CLI",
        "gemini",
        _gemini_cli,
        _("Put it in ~/.gemini/.env, then run gemini and choose “Use Gemini API Key”. It needs an https address."),
    ),
)
