"""What a provider reported, in common terms, and its split into disjoint counters."""

import msgspec

from pricing.units import Counters


class Reported(msgspec.Struct, gc=False):
    """`input` and `output` are whole totals. The other token counts are parts of them."""

    input: int
    output: int
    cache_read: int = 0
    cache_read_audio: int = 0  # part of cache_read
    cache_read_image: int = 0  # likewise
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
        counters: Counters = {}
        adjusted = self.adjusted
        inputs = [("cache_read", self.cache_read)]
        if self.cache_read_audio or self.cache_read_image:
            audio = min(self.cache_read_audio, self.cache_read)
            image = min(self.cache_read_image, self.cache_read - audio)
            text = self.cache_read - audio - image
            inputs = [("cache_read", text), ("cache_read_audio", audio), ("cache_read_image", image)]
        if self.cache_write or self.cache_write_1h or self.cache_write_5m:
            written = self.written
            for_an_hour = min(self.cache_write_1h, written)
            inputs += [("cache_write_1h", for_an_hour), ("cache_write_5m", written - for_an_hour)]
            adjusted |= self.cache_write_1h + self.cache_write_5m > written
        if self.input_audio or self.input_image or self.input_video:
            inputs += [
                ("input_audio", self.input_audio),
                ("input_image", self.input_image),
                ("input_video", self.input_video),
            ]
        outputs = [("reasoning", self.reasoning)]
        if self.output_audio or self.output_image:
            outputs += [("output_audio", self.output_audio), ("output_image", self.output_image)]
        adjusted |= _share_out(counters, self.input, inputs, "input_text")
        adjusted |= _share_out(counters, self.output, outputs, "output_text")
        if self.citation:
            counters["citation"] = self.citation
        if self.web_search:
            counters["web_search"] = self.web_search
        return counters, adjusted


def _share_out(counters: Counters, total: int, parts: list[tuple[str, int]], rest: str) -> bool:
    """Give each part its tokens in order, and `rest` what is left. Says whether a part had to be cut."""
    was_cut = False
    for counter, tokens in parts:
        if tokens > total:
            tokens, was_cut = total, True
        if tokens > 0:
            counters[counter] = tokens
            total -= tokens
    if total:
        counters[rest] = total
    return was_cut
