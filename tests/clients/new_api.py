"""A fake of new-api, with the habits that its source shows. Every text call uses 3,000 tokens in and 800 out."""

import base64
import json
import secrets
import struct
from urllib.parse import parse_qsl, urlsplit

from metering.forms import parse_form
from tests.upstreams.vendor import KEY, Vendor
from zhangfang.demo_replies import ChatAnswer, GeminiAnswer, MessagesAnswer, ResponsesAnswer

WORDS = ["你好", ", ", "world"]
TEXT = "".join(WORDS)
PICTURE, SOUND, CLIP = b"\x89PNG a picture", b"ID3 a sound", b"a clip"
GROUP = "wholesale-vip"
STRIPPED = ("service_tier", "speed", "inference_geo", "safety_identifier", "background")
PING = b": PING\n\n"


def error(status, code, message):
    return status, {"error": {"message": f"{message} (request id: 2026)", "type": "new_api_error", "code": code}}, {}


OUT_OF_QUOTA = error(403, "insufficient_user_quota", "用户额度不足, 剩余额度: $41.77")
NO_CHANNEL = error(503, "model_not_found", f"分组 {GROUP} 下模型 card 无可用渠道（distributor）")


class NewApi(Vendor):
    def __init__(self):
        super().__init__()
        self.request_ids = []
        self.usage = {}  # laid over the usage of each text call
        self.failure = None  # answered in place of any call
        self.breaks_after = None  # this many events of a stream
        self.task = {}

    def respond(self, seen):
        url = urlsplit(seen.path)
        if _key(seen, url) != KEY:
            status, body, headers = error(401, "", "无效的令牌")
        else:
            status, body, headers = self.failure or self._serve(seen.method, url.path, _fields(seen))
        self.request_ids.append(secrets.token_hex(8))
        return status, body, headers | {"X-Oneapi-Request-Id": self.request_ids[-1], "X-New-Api-Version": "v0.13"}

    def _serve(self, method, path, asked):
        match method, path.split("/")[2:]:
            case "POST", ["chat", "completions"]:
                return self._chat(asked)
            case "POST", ["completions"]:
                whole = self._answer(ChatAnswer, asked).whole()
                return 200, whole | {"choices": [{"index": 0, "text": TEXT, "finish_reason": "stop"}]}, {}
            case "POST", ["responses"]:
                return self._deliver(self._answer(ResponsesAnswer, asked), asked.get("stream"))
            case "POST", ["responses", "compact"]:
                whole = self._answer(ResponsesAnswer, asked).whole()
                output = [{"id": "cmp_1", "type": "compaction", "encrypted_content": "sealed"}]
                return 200, {"id": whole["id"], "output": output, "usage": whole["usage"]}, {}
            case "POST", ["messages"]:
                return self._deliver(self._answer(MessagesAnswer, asked), asked.get("stream"))
            case "POST", ["models", named]:  # it streams events whatever `alt` says, and runs a count as a generation
                model, _, action = named.partition(":")
                return self._deliver(self._answer(GeminiAnswer, {"model": model}), action.startswith("stream"))
            case "POST", ["embeddings"]:
                vector = base64.b64encode(struct.pack("<2f", 0.5, 0.25)).decode()
                usage = {"prompt_tokens": 500, "completion_tokens": 0, "total_tokens": 500}
                return 200, {"data": [{"index": 0, "embedding": vector}], "usage": usage}, {}
            case "POST", ["rerank"]:
                usage = {"prompt_tokens": 500, "completion_tokens": 0, "total_tokens": 500}
                return 200, {"results": [{"index": 1, "relevance_score": 0.9}], "usage": usage}, {}
            case "POST", ["images", "generations" | "edits" as action]:
                return _pictures(action, asked)
            case "POST", ["audio", "speech"]:
                return 200, SOUND, {"Content-Type": "audio/mpeg"}
            case "POST", ["audio", "transcriptions"]:
                return _transcription(asked)
            case "POST", ["videos"] | ["video", "generations"]:
                seconds = str(asked.get("seconds") or asked["duration"])
                self.task = {"id": "task_1", "task_id": "task_1", "status": "queued", "seconds": seconds}
                return 200, self.task, {"X-New-Api-Other-Ratios": json.dumps({"seconds": seconds})}
            case "GET", ["videos", _]:
                address = {"url": f"{self.url}/v1/videos/task_1/content"}
                return 200, self.task | {"status": "completed", "metadata": address}, {}
            case "GET", ["videos", _, "content"]:
                return 200, CLIP, {"Content-Type": "video/mp4"}
            case "GET", ["video", "generations", task_id]:
                ours = {"group": GROUP, "channel_id": 7, "quota": 4177, "user_id": 3}
                task = {"task_id": task_id, "status": "SUCCESS", "data": {"duration": int(self.task["seconds"])}}
                return 200, {"code": "success", "data": task | ours}, {}
        return error(404, "", f"Invalid URL ({method} {path})")

    def _answer(self, protocol, asked):
        answer = protocol(asked["model"], WORDS, 3000, 800)
        usage = answer.usage() | self.usage
        if protocol is ChatAnswer:
            usage |= {"input_tokens": 0, "output_tokens": 0, "input_tokens_details": None}
        answer.usage = lambda: usage
        return answer

    def _chat(self, asked):
        status, body, headers = self._deliver(self._answer(ChatAnswer, asked), asked.get("stream"))
        if asked.get("stream") and not asked.get("stream_options", {"include_usage": True}).get("include_usage"):
            body = [event for event in body if event is self.BREAK or b'"usage"' not in event]
        return status, body, headers

    def _deliver(self, answer, is_stream):
        if not is_stream:
            return 200, answer.whole(), {}
        events = list(answer.stream())
        if self.breaks_after is not None:
            events[self.breaks_after :] = [self.BREAK]
        return 200, [PING, *events], {}


def _key(seen, url):
    """Each of the others overrides Authorization."""
    others = (
        seen.headers.get("x-api-key") or seen.headers.get("x-goog-api-key") or dict(parse_qsl(url.query)).get("key")
    )
    return others or seen.headers.get("authorization", "").removeprefix("Bearer ")


def _fields(seen):
    """As Go reads them: case is ignored, and the last of two wins."""
    kind = seen.headers.get("content-type", "")
    fields = parse_form(seen.body, kind) if kind.startswith("multipart") else json.loads(seen.body or "{}")
    return {name.lower(): value for name, value in fields.items() if name not in STRIPPED}


def _pictures(action, asked):
    picture = {"b64_json": base64.b64encode(PICTURE).decode()}
    if not asked.get("stream"):
        return 200, {"created": 1, "data": [picture] * int(asked.get("n", 1))}, {}
    kind = "image_edit" if action == "edits" else "image_generation"
    return 200, [{"type": f"{kind}.{stage}"} | picture for stage in ("partial_image", "completed")], {}


def _transcription(asked):
    if asked.get("response_format") == "srt":
        return (
            200,
            f"1\n00:00:00,000 --> 00:00:03,000\n{TEXT}\n".encode(),
            {"Content-Type": "text/plain; charset=utf-8"},
        )
    done = {"text": TEXT, "usage": {"type": "duration", "seconds": 4}}
    if asked.get("stream"):
        return 200, [{"type": "transcript.text.delta", "delta": TEXT}, {"type": "transcript.text.done"} | done], {}
    return 200, done, {}
