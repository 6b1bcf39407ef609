"""Video tasks: OpenAI's /v1/videos and new-api's /v1/video/generations. One is billed when a poll shows success."""

import math
import re
from collections.abc import Callable
from typing import Any

from metering.errors import invalid, not_accepted
from metering.fields import Fields, Json
from metering.reply import Reply, part
from metering.request import Request, pixels

MAX_SECONDS = 600
FRAMES_PER_SECOND = 24
PIXELS_PER_TOKEN = 1024
_SUCCEEDED = ("completed", "succeeded", "succeed", "success")
_FAILED = ("failed", "failure", "cancelled", "canceled", "expired")
# Seedance also takes its settings at the end of the prompt.
_IN_PROMPT = re.compile(r"--(dur|duration|rs|resolution|frames)\s+(\S+)", re.IGNORECASE)
# new-api's polls also hold the site's group, channel and quota, and the supplier's own reply.
_SHOWN = frozenset(
    (
        *("id", "task_id", "object", "model", "status", "progress", "prompt", "seconds", "duration", "size", "quality"),
        *("created_at", "completed_at", "expires_at", "submit_time", "start_time", "finish_time", "format", "code"),
        *("url", "video_url", "result_url", "remixed_from_video_id", "error"),
    )
)
_ADDRESSES = ("url", "video_url", "result_url")


class VideoReply(Reply):
    """The answer to making a task, or to a poll of it."""

    task_id: str | None = None
    succeeded = False
    task_failed = False  # as opposed to the poll of it
    # Set it to a function of a link to the clip and the task's id, which gives the link that the customer is shown.
    shown_address: Callable[[str, str], str] | None = None

    @property
    def knows_its_units(self) -> bool:
        return True

    def read_whole(self, body: Json) -> None:
        wrapped = part(body, "data")
        task = wrapped or body
        suppliers = part(task, "data") or task
        self.task_id = str(task.get("task_id") or task.get("id") or "") or None
        status = str(task.get("status")).lower()
        self.succeeded = status in _SUCCEEDED
        self.task_failed = status in _FAILED
        self.failed |= self.task_failed
        self._read_what_was_served(suppliers)
        if address := part(task, "metadata").get("url"):
            task.setdefault("url", address)
        self._keep_what_is_shown(task)
        if wrapped:
            self._keep_what_is_shown(body)
            self.edit(body, "data", task)

    def estimated_output(self) -> int:
        return self.request.counters["output_text"] or 0

    def _read_what_was_served(self, task: Json) -> None:
        if type(tokens := part(task, "usage").get("completion_tokens")) is int:
            self.usages = [{"prompt_tokens": 0, "completion_tokens": tokens}]
        if seconds := _seconds(task.get("seconds") or task.get("duration")):
            self.units["seconds"] = str(seconds)
        for name in ("size", "resolution", "service_tier"):
            if type(value := task.get(name)) is str and value:
                self.options[name] = value

    def _keep_what_is_shown(self, task: Json) -> None:
        for name in task.keys() - _SHOWN:
            del task[name]
        for name in _ADDRESSES:
            if task.get(name):
                task[name] = self.shown_address(str(task[name]), self.task_id or "") if self.shown_address else None
        if self.shown_model and "model" in task:
            task["model"] = self.shown_model
        self._edited = True


class Video(Request):
    reply_class = VideoReply
    prompt_fields = ("prompt",)
    takes_forms = True

    def read(self) -> None:
        in_prompt = {name.lower(): value for name, value in _IN_PROMPT.findall(self.fields.text("prompt") or "")}
        metadata = self.fields.part("metadata")
        holders = (self.fields, metadata, metadata.part("parameters"), self.extra_body, Fields(in_prompt, "prompt --"))
        durations = set()
        for holder in holders:
            for name in ("size", "resolution", "quality", "mode", "service_tier"):
                self.read_option(holder, name)
            self.read_option(holder, "rs", "resolution")
            for name in ("generate_audio", "sound"):
                if holder.get(name) in (True, "true", "on"):
                    self.options["audio"] = "on"
            durations |= self._read_durations(holder)
            self._refuse_more_than_one_clip(holder)
        if len(durations) > 1:
            raise invalid("The clip's length is given twice, and differently.", "seconds")
        if file_id := next((each.text("file_id") for each in self.fields.parts("input_reference")), None):
            self.references.add(file_id)
        seconds = durations.pop() if durations else 4 if self.path.endswith("/videos") else 5
        self.units["seconds"] = seconds
        self.counters["output_text"] = math.ceil(seconds * FRAMES_PER_SECOND * self._pixels() / PIXELS_PER_TOKEN)

    def asked(self) -> Json:
        """What to keep of it until the task ends. It holds no text."""
        return {
            "model": self.model,
            "options": self.options,
            "units": self.units,
            "counters": self.counters,
            "is_priced_by_tokens": self.is_priced_by_tokens,
        }

    @classmethod
    def as_asked(cls, path: str, asked: Json) -> "Video":
        request = cls({"model": asked["model"]}, path)
        request.options, request.units, request.counters = asked["options"], asked["units"], asked["counters"]
        request.is_priced_by_tokens = asked["is_priced_by_tokens"]
        return request

    def _read_durations(self, holder: Fields) -> set[int]:
        durations = set()
        for name in ("seconds", "duration", "dur", "duration_seconds"):
            if (given := holder.get(name)) is not None:
                if not (seconds := _seconds(given)):
                    raise holder.refuse(name, f"must be from 1 to {MAX_SECONDS} seconds")
                durations.add(math.ceil(seconds))
        return durations

    def _refuse_more_than_one_clip(self, holder: Fields) -> None:
        for name in ("n", "sample_count", "frames"):
            if holder.get(name) not in (None, 1):
                raise not_accepted(holder.path + name)
        for name in ("model", "model_name", "req_key", "content", "callback_url"):
            if holder.get(name) is not None and (holder is not self.fields or name != "model"):
                raise not_accepted(holder.path + name)

    def _pixels(self) -> int:
        if lines := re.fullmatch(r"([0-9]{3,4})p", self.options.get("resolution", ""), re.IGNORECASE):
            return int(lines[1]) ** 2 * 16 // 9
        return pixels(self.options.get("size", "1280x720"))


def _seconds(value: Any) -> float | None:
    if not re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,9})?", str(value)):
        return None
    return float(value) if 0 < float(value) <= MAX_SECONDS else None
