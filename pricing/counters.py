"""The disjoint counters that every usage object becomes. Each has a price of the same name."""

from django.utils.translation import gettext_lazy as _

Counters = dict[str, int]  # zeros are left out

# In the order that they lie in a prompt.
INPUT = ("cache_read", "cache_write_1h", "cache_write_5m", "input_audio", "input_image", "input_video", "input_text")
OUTPUT = ("reasoning", "output_audio", "output_image", "output_text")
TOKENS = INPUT + OUTPUT
COUNTERS = (*TOKENS, "web_search", "per_call")

# Whose price stands in for one that is unset. A counter comes after the one that it falls back to.
FALLBACKS = {
    "input_audio": "input_text",
    "input_image": "input_text",
    "input_video": "input_text",
    "cache_read": "input_text",
    "cache_write_5m": "input_text",
    "cache_write_1h": "cache_write_5m",
    "output_audio": "output_text",
    "output_image": "output_text",
    "reasoning": "output_text",
}

# Which of a window's four time multipliers applies.
LANES = (
    dict.fromkeys(COUNTERS, "input")
    | dict.fromkeys(OUTPUT, "output")
    | {"cache_read": "cache_read", "cache_write_5m": "cache_write", "cache_write_1h": "cache_write"}
)

# In the order that people read them.
LABELS = {
    "input_text": _("Text input"),
    "input_audio": _("Audio input"),
    "input_image": _("Image input"),
    "input_video": _("Video input"),
    "cache_read": _("Cache read"),
    "cache_write_5m": _("Cache write (5 min)"),
    "cache_write_1h": _("Cache write (1 hour)"),
    "output_text": _("Text output"),
    "output_audio": _("Audio output"),
    "output_image": _("Image output"),
    "reasoning": _("Reasoning"),
    "web_search": _("Web search"),
    "per_call": _("Per call"),
}
