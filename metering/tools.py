"""Which tools a request switches on. One that is not known to cost tokens alone is a unit, which needs a price."""

import re
from functools import lru_cache

from metering.fields import Fields, snake_case

WEB_SEARCH = "web_search"
MAX_NAMESPACE_DEPTH = 4

# These cost nothing but their tokens.
_TOKENS_ONLY = frozenset(
    (
        *("function", "function_declarations", "custom", "namespace", "mcp", "mcp_toolset", "web_fetch", "url_context"),
        *("tool_search", "tool_search_tool_regex", "tool_search_tool_bm25"),
        # The client runs these.
        *("apply_patch", "bash", "computer", "computer_use", "local_shell", "memory", "text_editor"),
    )
)
_SEARCHES = frozenset((WEB_SEARCH, "google_search", "google_search_retrieval"))
_GEMINIS_BY_NAME = ("googleSearch", "googleSearchRetrieval", "googleMaps", "enterpriseWebSearch")
_VERSION = re.compile(r"(_preview)?(_\d{4}_?\d\d_?\d\d)?$")
# Vendors also switch tools on by parameters of their own: enable_search, search_parameters, plugins and so on.
_A_SWITCH = re.compile(r"search|plugin|grounding|retriev|interpreter|execution|brows|connector|data_?source|maps")
_SWITCH_IS_OFF: tuple[object, ...] = (None, False, "", [], {"mode": "off"}, {"enable": False})


def in_list(holder: Fields, depth: int = 0) -> set[str]:
    """The tools with a fee in `holder`'s list of tools."""
    listed = holder.get("tools")
    if listed is None:
        return set()
    if type(listed) not in (list, dict) or depth > MAX_NAMESPACE_DEPTH:
        raise holder.refuse("tools", "must be a list of tools")
    if type(listed) is list and any(type(tool) is not dict for tool in listed):
        raise holder.refuse("tools", "must hold objects")
    found = set()
    for tool in holder.parts("tools"):
        found |= _of_tool(tool) | in_list(tool, depth + 1)
    return found


def in_switches(holder: Fields) -> set[str]:
    return {
        switch for name, value in holder.data.items() if (switch := _switch(name[:100])) and value not in _SWITCH_IS_OFF
    }


def in_choice(holder: Fields) -> set[str]:
    """`tool_choice` may name a hosted tool, or list tools of its own."""
    if type(holder.get("tool_choice")) is not dict:
        return set()
    choice = holder.part("tool_choice")
    kind = choice.text("type")
    named = set() if kind in (None, "auto", "any", "none", "required", "tool", "allowed_tools") else _with_fee(kind)
    return named | in_list(choice) | in_list(choice.part("allowed_tools"))


def unit_name(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "_", _VERSION.sub("", snake_case(name[:60]), count=1)) or "unnamed"


def _of_tool(tool: Fields) -> set[str]:
    kind = tool.text("type")
    if kind == "shell":
        # Any other place is a container that the vendor rents out.
        return set() if tool.part("environment").text("type") in (None, "local") else {"shell"}
    if kind == "builtin_function":  # Moonshot's, such as $web_search
        return _with_fee((tool.part("function").text("name") or kind).lstrip("$"))
    if kind is None and not tool.get("name"):  # Gemini's, each of whose keys names a tool
        names = [name for name, value in tool.data.items() if value is not None]
    else:
        # A gateway that translates for Gemini takes one of its tools from beside the type, or from a function's name.
        names = [kind or "custom", *(name for name in tool.data if _is_geminis(snake_case(name[:60])))]
        if kind == "function" and (name := tool.part("function").text("name")) in _GEMINIS_BY_NAME:
            names.append(str(name))
    return {found for name in names for found in _with_fee(name)}


def _is_geminis(name: str) -> bool:
    return name.startswith(("google", "enterprise")) or name in ("code_execution", "retrieval", "file_search")


def _with_fee(kind: str) -> set[str]:
    if kind in _TOKENS_ONLY:
        return set()
    name = unit_name(kind)
    if name in _TOKENS_ONLY:
        return set()
    return {WEB_SEARCH if name in _SEARCHES else name}


@lru_cache(maxsize=1024)
def _switch(parameter: str) -> str | None:
    if parameter == "web_search_options":
        return WEB_SEARCH
    name = unit_name(parameter)
    if not _A_SWITCH.search(parameter.casefold()) or name.startswith("disable"):
        return None
    return f"{name}_switch" if name == WEB_SEARCH else name
