"""OpenAI's /v1/audio/speech and /v1/audio/transcriptions."""

import io
import math

from tinytag import TinyTag, TinyTagException

from metering.errors import invalid
from metering.estimates import weigh
from metering.fields import Json
from metering.forms import Upload
from metering.reply import Reply
from metering.request import Request

SPOKEN_TOKENS_PER_TEXT_TOKEN = 6
HEARD_TOKENS_PER_SECOND = 17
WRITTEN_TOKENS_PER_SECOND = 4
USUAL_BYTES_PER_SECOND = 16_000  # 128 kbit/s
MOST_BYTES_PER_SECOND = 600_000  # uncompressed studio sound


class SpeechReply(Reply):
    usage_format = "responses"
    _has_sound = False

    @property
    def has_output(self) -> bool:
        return self._has_sound

    @property
    def knows_its_units(self) -> bool:
        return True

    def read_other(self, body: bytes) -> None:
        self._has_sound = True

    def read_event(self, event: Json) -> bool:
        self._has_sound |= bool(event.get("audio"))
        self.complete |= event.get("type") == "speech.audio.done"
        return True

    def bill(self) -> Json:
        """The output is all sound, though the usage does not say so."""
        if self.usages and (tokens := self.usages[-1].get("output_tokens")):
            self.usages[-1] = {"output_tokens_details": {"audio_tokens": tokens}} | self.usages[-1]
        return super().bill()


class Speech(Request):
    reply_class = SpeechReply
    prompt_fields = ("input", "instructions")

    def read(self) -> None:
        text = self.fields.text("input")
        if not text:
            raise invalid("Give the text to speak.", "input")
        self.stream = True  # the sound is passed on as it comes
        self.units["characters"] = len(text)
        self.counters["output_audio"] = (self.counters["input_text"] or 0) * SPOKEN_TOKENS_PER_TEXT_TOKEN


class TranscriptionReply(Reply):
    usage_format = "responses"

    @property
    def knows_its_units(self) -> bool:
        return "seconds" in self.units

    def read_whole(self, body: Json) -> None:
        if type(text := body.get("text")) is str:
            self.output_weight = weigh(text)
        usage = self.usages[-1] if self.usages else {}
        seconds = usage.get("seconds") or body.get("duration")
        if isinstance(seconds, int | float) and seconds > 0:
            self.units["seconds"] = str(seconds)
        if "seconds" in usage:
            self.usages.clear()

    def read_other(self, body: bytes) -> None:
        self.output_weight = weigh(body.decode(errors="replace"))

    def read_event(self, event: Json) -> bool:
        if type(delta := event.get("delta")) is str:
            self.output_weight += weigh(delta)
        elif event.get("type") == "transcript.text.done":
            self.complete = True
            self.read_whole(event)
        return True


class Transcription(Request):
    reply_class = TranscriptionReply
    prompt_fields = ("prompt",)
    takes_forms = True

    def read(self) -> None:
        sound = self.fields.get("file")
        if not isinstance(sound, Upload):
            raise invalid("Send one sound file, as multipart/form-data.", "file")
        self.stream = False  # Whisper ignores it, so only the reply's type tells a stream from subtitles
        seconds = math.ceil(_duration(sound.content)) or 1
        self.units["seconds"] = seconds
        self.counters["input_audio"] = seconds * HEARD_TOKENS_PER_SECOND
        self.counters["output_text"] = seconds * WRITTEN_TOKENS_PER_SECOND


def _duration(sound: bytes) -> float:
    """What the file says of itself, unless that is too short for its size."""
    try:
        stated = TinyTag.get(file_obj=io.BytesIO(sound), tags=False).duration
    except TinyTagException:
        stated = None
    if stated and stated >= len(sound) / MOST_BYTES_PER_SECOND:
        return stated
    return len(sound) / USUAL_BYTES_PER_SECOND
