"""Tokens in a text, for the hold and for a bill without usage."""

import math
from typing import Any

CHARS_PER_TOKEN = 4
# A Chinese character is two bytes longer than a letter, so it weighs 2.8 letters, or 0.7 of a token.
WEIGHT_OF_EXTRA_BYTE = 0.9
TOKENS_PER_ATTACHMENT = 1000

_ATTACHMENTS = frozenset(
    ("data", "file_data", "url", "image_url", "file_url", "video_url", "image", "result", "fileUri", "file_uri")
)
_SEALS = frozenset(("signature", "encrypted_content", "thoughtSignature", "thought_signature"))
_ENCODED = _ATTACHMENTS | _SEALS


def weigh(text: str) -> float:
    """Its length in letters of English."""
    if text.isascii():
        return len(text)
    extra_bytes = len(text.encode(errors="replace")) - len(text)
    return len(text) + extra_bytes * WEIGHT_OF_EXTRA_BYTE


def to_tokens(weight: float) -> int:
    return math.ceil(weight / CHARS_PER_TOKEN)


def weigh_prompt(prompt: Any) -> float:
    """All the text in a JSON value. Its keys count too: they are a tool's parameters, or about a message's framing."""
    weight, pending = 0.0, [prompt]
    while pending:
        value = pending.pop()
        if type(value) is str:
            weight += weigh(value)
        elif type(value) is list:
            pending += value
        elif type(value) is dict:
            for name, inner in value.items():
                if name in _ENCODED and _is_encoded(inner):
                    weight += TOKENS_PER_ATTACHMENT * CHARS_PER_TOKEN if name in _ATTACHMENTS else 0
                else:
                    weight += len(name)
                    pending.append(inner)
        elif type(value) is int:  # a prompt may be given as token ids
            weight += CHARS_PER_TOKEN
    return weight


def _is_encoded(value: Any) -> bool:
    if type(value) is not str or not value.isascii() or " " in value:
        return False
    return len(value) > 100 or value.startswith(("http", "data:", "gs:"))


_OUTPUT_TEXTS = frozenset(
    ("text", "content", "refusal", "reasoning", "reasoning_content", "thinking", "transcript")
) | frozenset(("arguments", "partial_json", "input", "code"))
_OUTPUT_ARGUMENTS = frozenset(("args", "input"))
# Not output, or a second copy of it.
_NOT_OUTPUT = frozenset(
    ("logprobs", "reasoning_details", "thinking_blocks", "provider_specific_fields", "annotations", "citations")
)


def weigh_output(value: Any) -> float:
    """What a model wrote, in a part of a reply of any protocol."""
    weight = 0.0
    if type(value) is list:
        for each in value:
            weight += weigh_output(each)
    elif type(value) is dict:
        for name, inner in value.items():
            if type(inner) is str:
                if name in _OUTPUT_TEXTS:
                    weight += weigh(inner)
            elif inner and name not in _NOT_OUTPUT:
                weight += weigh_prompt(inner) if name in _OUTPUT_ARGUMENTS else weigh_output(inner)
    return weight
