"""What a provider reported, in common terms, and its split into disjoint counters."""

import msgspec

from pricing.units import Counters


class Reported(msgspec.Struct, gc=False):
    """`input` and `output` are whole totals. The other token counts are parts of them."""

    input: int
    output: int
    cache_read: int = 0
    cache_read_audio: int = 0  # part of cache_read
    cache_write: int = 0  # the flat figure, which includes both buckets
    cache_write_1h: int = 0
    cache_write_5m: int = 0
    input_audio: int = 0
    input_image: int = 0
    input_video: int = 0
    reasoning: int = 0
    output_audio: int = 0
    output_image: int = 0
    web_search: int = 0
    citation: int = 0  # in neither total
    adjusted: bool = False
    is_fetched: bool = False  # what the provider's own tools put in the prompt

    @property
    def has_buckets(self) -> bool:
        return self.cache_write_1h + self.cache_write_5m > 0

    @property
    def written(self) -> int:
        return self.cache_write or self.cache_write_1h + self.cache_write_5m

    def split(self) -> tuple[Counters, bool]:
        """The counters, and whether the report had to be adjusted to give them."""
        written = self.written
        written_1h = min(self.cache_write_1h, written)
        read_audio = min(self.cache_read_audio, self.cache_read)
        counters: Counters = {}
        input_fits = _fill(
            counters,
            self.input,
            "input_text",
            ("cache_read", self.cache_read - read_audio),
            ("cache_read_audio", read_audio),
            ("cache_write_1h", written_1h),
            ("cache_write_5m", written - written_1h),
            ("input_audio", self.input_audio),
            ("input_image", self.input_image),
            ("input_video", self.input_video),
        )
        output_fits = _fill(
            counters,
            self.output,
            "output_text",
            ("reasoning", self.reasoning),
            ("output_audio", self.output_audio),
            ("output_image", self.output_image),
        )
        if self.web_search:
            counters["web_search"] = self.web_search
        if self.citation:
            counters["citation"] = self.citation
        buckets_fit = self.cache_write_1h + self.cache_write_5m <= written
        return counters, self.adjusted or not (input_fits and output_fits and buckets_fit)


def _fill(counters: Counters, total: int, rest: str, *parts: tuple[str, int]) -> bool:
    """Share out a total among its parts in order, and say whether all of them fitted."""
    fits = True
    for counter, tokens in parts:
        if tokens > 0:
            if tokens > total:
                tokens, fits = total, False
            if tokens:
                counters[counter] = tokens
                total -= tokens
    if total:
        counters[rest] = total
    return fits
