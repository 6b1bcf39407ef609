"""The deployment that LiteLLM chose for a call, and what only its own protocol tells of hosted tools."""

from functools import lru_cache
from typing import Any

import litellm

from metering import Reply
from metering.fields import Json
from metering.protocols.chat import Chat
from metering.protocols.responses import Responses
from metering.reply import part
from metering.tools import WEB_SEARCH

MAPS = "google_maps"
# For these LiteLLM puts the number of searches in the usage, so none there means that none was run.
COUNTING_PROVIDERS = ("anthropic", "gemini", "vertex_ai", "vertex_ai_beta")


class Deployment:
    def __init__(self, model_info: Json) -> None:
        self.channel: str | None = model_info.get("id")
        self.line: str | None = model_info.get("line")
        self.speaks_responses = self.speaks_chat = False
        self.output: list[Any] | None = None  # of a reply in the Responses format

    def note_request(self, kwargs: Json, call_type: str) -> None:
        """LiteLLM translates by calling itself, so the last request that it announces is what the upstream gets."""
        self.speaks_responses = call_type == "aresponses"
        self.speaks_chat = call_type == "acompletion"
        self._model = str(kwargs.get("model"))
        self._provider = kwargs.get("custom_llm_provider")
        self._is_told_to_search = kwargs.get("web_search_options") is not None

    def correct_tool_uses(self, reply: Reply) -> None:
        """A translated reply does not show what the upstream's tools did."""
        if self.speaks_responses and self.output is not None:
            original = Responses({"model": reply.request.model}).reply()
            original.read_whole({"output": self.output})
            reply.shows_uses_of, reply.tool_uses = original.shows_uses_of, original.tool_uses
        elif self.speaks_chat:
            self._correct_for_chat(reply)

    def _correct_for_chat(self, reply: Reply) -> None:
        is_asked_directly = isinstance(reply.request, Chat) and WEB_SEARCH in reply.request.tools
        may_search = is_asked_directly or self._is_told_to_search or _always_searches(self._model)
        if not may_search and not reply.request.tools:
            return
        if litellm.get_llm_provider(self._model, self._provider)[1] in COUNTING_PROVIDERS:
            reply.shows_uses_of |= {WEB_SEARCH, MAPS}
            for usage in reply.usages:
                reply.tool_uses[MAPS] = part(usage, "prompt_tokens_details").pop("google_maps_grounding_requests", 0)
        elif may_search:
            reply.tool_uses[WEB_SEARCH] = 1


@lru_cache(maxsize=1024)
def _always_searches(model: str) -> bool:
    return WEB_SEARCH in Chat({"model": model}).tools
