"""Requests in the shapes that Claude Code, Codex and Gemini CLI send in the middle of a task."""

import json

import pytest

from gateway.meter.bodies import zstd
from tests.clients.new_api import WORDS

PRICES = {"input_text": "2", "output_text": "8", "cache_read": "0.2", "cache_write_5m": "2.5", "cache_write_1h": "4"}
# A tool's own parameters may have any name, even those that the meter reads.
ARGUMENTS = {"model": "haiku", "Model": "opus", "tools": "all", "file_id": "notes", "background": True}
SCHEMA = {"type": "object", "properties": {name: {"type": "string"} for name in ARGUMENTS}}
CACHE_IT = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
SCREENSHOT = "iVBORw0KGgo" * 20_000

CLAUDE_CODES_HEADERS = {
    "anthropic-version": "2023-06-01",
    "anthropic-beta": "claude-code-20250219,interleaved-thinking-2025-05-14,context-management-2025-06-27",
    "anthropic-dangerous-direct-browser-access": "true",
    "user-agent": "claude-cli/2.1.0 (external, cli)",
    "x-app": "cli",
    "x-claude-code-session-id": "9d1c",
}
CLAUDE_CODES_BODY = {
    "model": "coder",
    "max_tokens": 32_000,
    "stream": True,
    "thinking": {"type": "enabled", "budget_tokens": 31_999},
    "context_management": {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]},
    "output_config": {"effort": "high"},
    "metadata": {"user_id": "user_1_account__session_9d1c"},
    "system": [{"type": "text", "text": "You help with code."} | CACHE_IT],
    "tools": [
        {"name": "Task", "description": "Start an agent.", "input_schema": SCHEMA},
        {"name": "WebSearch", "description": "Search.", "input_schema": SCHEMA, "defer_loading": True},
    ],
    "messages": [
        {"role": "user", "content": [{"type": "text", "text": "修一下这个页面"}]},
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Look first.", "signature": "EqQB" * 100},
                {"type": "tool_use", "id": "toolu_1", "name": "Task", "input": ARGUMENTS},
            ],
        },
        {
            "role": "user",
            "content": [
                {
                    "type": "tool_result",
                    "tool_use_id": "toolu_1",
                    "content": [
                        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": SCREENSHOT}},
                        {"type": "tool_reference", "tool_name": "WebSearch"},
                    ],
                }
                | CACHE_IT
            ],
        },
    ],
}

CODEXS_HEADERS = {"originator": "codex_cli_rs", "session_id": "0199", "x-codex-turn-metadata": '{"turn_id":"1"}'}
CODEXS_BODY = {
    "model": "coder",
    "instructions": "You help with code.",
    "input": [
        {"type": "message", "role": "developer", "content": [{"type": "input_text", "text": "The sandbox is on."}]},
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "修一下这个页面"}]},
        {"type": "reasoning", "id": "rs_1", "summary": [], "content": None, "encrypted_content": "gAAAA" * 100},
        {"type": "web_search_call", "status": "completed", "action": {"type": "search", "query": "css"}},
        {"type": "function_call", "name": "shell", "call_id": "call_1", "arguments": json.dumps(ARGUMENTS)},
        {"type": "function_call_output", "call_id": "call_1", "output": "index.html"},
        {"type": "custom_tool_call", "name": "apply_patch", "call_id": "call_2", "input": "*** Begin Patch"},
        {"type": "custom_tool_call_output", "call_id": "call_2", "output": "Done."},
    ],
    "tools": [
        {"type": "function", "name": "shell", "description": "Run a command.", "strict": False, "parameters": SCHEMA},
        {"type": "custom", "name": "apply_patch", "format": {"type": "grammar", "syntax": "lark", "definition": "x"}},
        {"type": "namespace", "name": "mcp__docs", "tools": [{"type": "function", "name": "find", "parameters": {}}]},
        {"type": "tool_search", "execution": "client", "parameters": SCHEMA},
        {"type": "web_search", "external_web_access": False},
    ],
    "tool_choice": "auto",
    "parallel_tool_calls": True,
    "reasoning": {"effort": "medium", "summary": "auto"},
    "store": False,
    "stream": True,
    "include": ["reasoning.encrypted_content"],
    "prompt_cache_key": "0199",
    "text": {"verbosity": "low"},
    "client_metadata": {"x-codex-installation-id": "7"},
}

GEMINI_CLIS_BODY = {
    "systemInstruction": {"role": "user", "parts": [{"text": "You help with code."}]},
    "contents": [
        {"role": "user", "parts": [{"text": "修一下这个页面"}]},
        {"role": "model", "parts": [{"functionCall": {"name": "read", "args": ARGUMENTS}, "thoughtSignature": "Cr8"}]},
        {"role": "user", "parts": [{"functionResponse": {"id": "1", "name": "read", "response": {"output": "<p>"}}}]},
    ],
    "tools": [{"functionDeclarations": [{"name": "google_web_search", "parametersJsonSchema": SCHEMA}]}],
    "generationConfig": {"topP": 0.95, "thinkingConfig": {"includeThoughts": True, "thinkingBudget": 8192}},
}


@pytest.fixture(autouse=True)
def coder(alice):
    alice.model("coder", prices=PRICES, max_output_tokens=64_000)


def events(response):
    assert response.status_code == 200, response.text
    return [json.loads(line[5:]) for line in response.text.splitlines() if line.startswith("data:")]


def as_claude_code(alice, path="/v1/messages", key=None):
    return alice.send("POST", f"{path}?beta=true", key=key, headers=CLAUDE_CODES_HEADERS, json=CLAUDE_CODES_BODY)


def test_claude_codes_turn_passes_unchanged_with_its_pings_and_pays_for_its_cache(alice):
    written = {"cache_creation_input_tokens": 2000, "cache_creation": {"ephemeral_1h_input_tokens": 2000}}
    alice.vendor.usage = {"cache_read_input_tokens": 10_000} | written
    kinds = [event["type"] for event in events(as_claude_code(alice))]
    (seen,) = alice.vendor.seen
    assert (seen.path, seen.json) == ("/v1/messages?beta=true", CLAUDE_CODES_BODY)
    assert CLAUDE_CODES_HEADERS.items() <= seen.headers.items()
    assert ("ping" in kinds, kinds[-1], alice.bills()) == (True, "message_stop", [("0.022400",)])


def test_claude_code_works_on_ten_fen_with_less_room_to_think(alice):
    events(as_claude_code(alice, key=alice.customer("bob", "0.1")))
    sent = alice.vendor.seen[0].json
    assert 1024 <= sent["thinking"]["budget_tokens"] < sent["max_tokens"] < 12_500
    assert alice.bills() == [("0.012400",)]


def test_claude_code_learns_for_free_that_new_api_counts_no_tokens(alice):
    assert (as_claude_code(alice, "/v1/messages/count_tokens").status_code, alice.bills()) == (404, [])


@pytest.mark.parametrize("encoding", ["identity", "zstd"])
def test_codexs_turn_passes_unchanged_and_pays_for_no_search_that_it_did_not_make(alice, encoding):
    alice.vendor.usage = {"input_tokens_details": {"cached_tokens": 2000}}
    body = json.dumps(CODEXS_BODY).encode()
    headers = CODEXS_HEADERS | {"Content-Encoding": encoding}
    content = zstd.compress(body) if encoding == "zstd" else body
    last = events(alice.send("POST", "/v1/responses", headers=headers, content=content))[-1]
    (seen,) = alice.vendor.seen
    assert (seen.body, CODEXS_HEADERS.items() <= seen.headers.items()) == (body, True)
    assert (last["type"], last["response"]["usage"]["total_tokens"]) == ("response.completed", 3800)
    assert alice.bills() == [("0.008800",)]


def test_codex_compacts_its_history(alice):
    body = {name: CODEXS_BODY[name] for name in ("model", "instructions", "input", "tools", "reasoning")}
    compacted = alice.send("POST", "/v1/responses/compact", headers=CODEXS_HEADERS, json=body)
    assert (compacted.json()["output"][0]["type"], alice.bills()) == ("compaction", [("0.012400",)])


@pytest.mark.parametrize("key_header", ["x-goog-api-key", "Authorization"])
def test_gemini_clis_turn_passes_unchanged_and_pays_for_its_thoughts(alice, key_header):
    alice.vendor.usage = {"thoughtsTokenCount": 200, "totalTokenCount": 4000}
    headers = {"Authorization": "", "x-goog-api-key": alice.key} if key_header == "x-goog-api-key" else {}
    path = "/v1beta/models/coder:streamGenerateContent?alt=sse"
    streamed = events(alice.send("POST", path, headers=headers, json=GEMINI_CLIS_BODY))
    assert [event["candidates"][0]["content"]["parts"][0]["text"] for event in streamed] == WORDS
    assert (alice.vendor.seen[0].path, alice.vendor.seen[0].json) == (path, GEMINI_CLIS_BODY)
    assert alice.bills() == [("0.014000",)]


def test_gemini_clis_side_calls_ask_for_json_search_and_count(alice):
    contents = {"contents": GEMINI_CLIS_BODY["contents"][:1]}
    as_json = {"generationConfig": {"responseMimeType": "application/json", "responseJsonSchema": SCHEMA}}
    for action, fields in (
        ("generateContent", as_json),
        ("generateContent", {"tools": [{"googleSearch": {}}]}),
        ("countTokens", {}),
    ):
        assert alice.send("POST", f"/v1beta/models/coder:{action}", json=contents | fields).status_code == 200
    assert (len(alice.vendor.seen), alice.bills()) == (2, [("0.012400",)] * 2)
