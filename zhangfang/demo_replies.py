"""One answer of a made-up model, in each protocol that generates text: whole, and as the events of a stream."""

import secrets
import time
from collections.abc import Iterator, Sequence

from metering.fields import Json, encode_json


class Answer:
    def __init__(self, model: str, words: Sequence[str], input_tokens: int, output_tokens: int) -> None:
        self.model, self.words, self.text = model, words, "".join(words)
        self.input_tokens, self.output_tokens = input_tokens, output_tokens
        self.total_tokens = input_tokens + output_tokens
        self.id, self.created = secrets.token_hex(12), int(time.time())

    def usage(self) -> Json:
        return {"input_tokens": self.input_tokens, "output_tokens": self.output_tokens}

    def whole(self) -> Json:
        raise NotImplementedError

    def events(self) -> Iterator[Json]:
        raise NotImplementedError

    def stream(self) -> Iterator[bytes]:
        for event in self.events():
            name = f"event: {event['type']}\n" if "type" in event else ""
            yield name.encode() + b"data: " + encode_json(event) + b"\n\n"


class ChatAnswer(Answer):
    def usage(self) -> Json:
        counts = {"prompt_tokens": self.input_tokens, "completion_tokens": self.output_tokens}
        return counts | {"total_tokens": self.total_tokens}

    def whole(self) -> Json:
        choice = {"index": 0, "message": {"role": "assistant", "content": self.text}, "finish_reason": "stop"}
        return self._head("chat.completion") | {"choices": [choice], "usage": self.usage()}

    def events(self) -> Iterator[Json]:
        head = self._head("chat.completion.chunk")
        for word in self.words:
            delta = {"role": "assistant", "content": word}
            yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
        yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}
        yield head | {"choices": [], "usage": self.usage()}

    def stream(self) -> Iterator[bytes]:
        yield from super().stream()
        yield b"data: [DONE]\n\n"

    def _head(self, kind: str) -> Json:
        return {"id": f"chatcmpl-{self.id}", "object": kind, "created": self.created, "model": self.model}


class ResponsesAnswer(Answer):
    def usage(self) -> Json:
        return super().usage() | {"total_tokens": self.total_tokens}

    def whole(self) -> Json:
        head = {"id": f"resp_{self.id}", "object": "response", "created_at": self.created, "model": self.model}
        part = {"type": "output_text", "text": self.text, "annotations": []}
        item = {"id": f"msg_{self.id}", "type": "message", "role": "assistant", "content": [part]}
        return head | {"status": "completed", "output": [item], "usage": self.usage()}

    def events(self) -> Iterator[Json]:
        whole = self.whole()
        item = whole["output"][0]
        place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        yield {"type": "response.created", "response": whole | {"status": "in_progress", "output": [], "usage": None}}
        yield {"type": "response.output_item.added", "output_index": 0, "item": item | {"content": []}}
        yield {"type": "response.content_part.added", "part": item["content"][0] | {"text": ""}} | place
        for word in self.words:
            yield {"type": "response.output_text.delta", "delta": word, "logprobs": []} | place
        yield {"type": "response.output_item.done", "output_index": 0, "item": item}
        yield {"type": "response.completed", "response": whole}


class MessagesAnswer(Answer):
    def whole(self) -> Json:
        head = {"id": f"msg_{self.id}", "type": "message", "role": "assistant", "model": self.model}
        content = [{"type": "text", "text": self.text}]
        return head | {"content": content, "stop_reason": "end_turn", "usage": self.usage()}

    def events(self) -> Iterator[Json]:
        begun: Json = {"content": [], "stop_reason": None, "usage": self.usage() | {"output_tokens": 1}}
        yield {"type": "message_start", "message": self.whole() | begun}
        yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
        yield {"type": "ping"}
        for word in self.words:
            yield {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": word}}
        yield {"type": "content_block_stop", "index": 0}
        usage = {"output_tokens": self.output_tokens}
        yield {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage}
        yield {"type": "message_stop"}


class GeminiAnswer(Answer):
    def usage(self) -> Json:
        counts = {"promptTokenCount": self.input_tokens, "candidatesTokenCount": self.output_tokens}
        return counts | {"totalTokenCount": self.total_tokens}

    def whole(self) -> Json:
        return self._saying(self.text, finishReason="STOP") | {"usageMetadata": self.usage()}

    def events(self) -> Iterator[Json]:
        yield from map(self._saying, self.words[:-1])
        yield self._saying(self.words[-1], finishReason="STOP") | {"usageMetadata": self.usage()}

    def _saying(self, text: str, **ending: str) -> Json:
        candidate = {"index": 0, "content": {"role": "model", "parts": [{"text": text}]}} | ending
        return {"candidates": [candidate], "modelVersion": self.model}
