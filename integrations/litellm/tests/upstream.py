"""A model vendor on loopback that speaks OpenAI's, Anthropic's and Gemini's protocols.

Words in the prompt say how it behaves:
fail     answers 500
locked   answers 401, as to a wrong key
spent    answers 429, as when a quota is used up
busy     serves at the default tier, whichever was asked for
silent   reports no usage
break    drops the connection halfway through a stream
pause    waits halfway through until `resume` is set
ponder   waits likewise before the first event of a stream
search   also runs two web searches
files    also searches files three times
maps     also looks at Google Maps
"""

import json
import threading
from contextlib import suppress
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FIRST_HALF, SECOND_HALF = "0123456789" * 4, "abcdefghij" * 4
TEXT = FIRST_HALF + SECOND_HALF
SOUND = "ID3" + "la" * 1000
HALFWAY = object()

CHAT_USAGE = {
    "prompt_tokens": 3000,
    "completion_tokens": 800,
    "total_tokens": 3800,
    "prompt_tokens_details": {"cached_tokens": 1000},
    "completion_tokens_details": {"reasoning_tokens": 300},
    "cost": 0.0031,  # as resellers state it
}
RESPONSES_USAGE = {
    "input_tokens": 3000,
    "output_tokens": 800,
    "total_tokens": 3800,
    "input_tokens_details": {"cached_tokens": 1000},
    "output_tokens_details": {"reasoning_tokens": 300},
}
MESSAGES_USAGE = {
    "input_tokens": 2000,
    "output_tokens": 800,
    "cache_read_input_tokens": 1000,
    "cache_creation_input_tokens": 500,
    "cache_creation": {"ephemeral_5m_input_tokens": 300, "ephemeral_1h_input_tokens": 200},
}


def served_tier(prompt, request):
    return {"service_tier": "default" if "busy" in prompt else request.get("service_tier", "default").lower()}


def chat(prompt, request):
    head = {"id": "always-the-same", "created": 1, "model": request["model"], **served_tier(prompt, request)}
    usage = {} if "silent" in prompt else {"usage": CHAT_USAGE}
    choice = {"index": 0, "message": {"role": "assistant", "content": TEXT}, "finish_reason": "stop"}

    def chunk(delta, finish_reason=None):
        choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
        return {**head, "object": "chat.completion.chunk", "choices": choices}

    events = [chunk({"role": "assistant", "content": FIRST_HALF}), HALFWAY, chunk({"content": SECOND_HALF})]
    events.append(chunk({}, "stop"))
    if usage and request.get("stream_options", {}).get("include_usage"):
        events.append({**chunk({}), "choices": [], **usage})
    return {**head, "object": "chat.completion", "choices": [choice], **usage}, [*events, "[DONE]"]


def responses(prompt, request):
    part = {"type": "output_text", "text": TEXT, "annotations": []}
    message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]}
    search = {"type": "web_search_call", "status": "completed", "action": {"type": "search", "query": "q"}}
    searches = [{**search, "id": f"ws_{number}"} for number in range(2)] if "search" in prompt else []
    if "files" in prompt:
        lookup = {"type": "file_search_call", "status": "completed", "queries": ["q"]}
        searches += [{**lookup, "id": f"fs_{number}"} for number in range(3)]
    reply = served_tier(prompt, request)
    reply |= {"id": "resp_1", "object": "response", "created_at": 1, "model": request["model"], "status": "completed"}
    reply |= {"output": [message, *searches], "usage": None if "silent" in prompt else RESPONSES_USAGE}
    place = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
    return reply, [
        {"type": "response.created", "response": {**reply, "status": "in_progress", "output": [], "usage": None}},
        {"type": "response.output_item.added", "output_index": 0, "item": {**message, "content": []}},
        {"type": "response.content_part.added", **place, "part": {**part, "text": ""}},
        {"type": "response.output_text.delta", **place, "delta": FIRST_HALF},
        HALFWAY,
        {"type": "response.output_text.delta", **place, "delta": SECOND_HALF},
        {"type": "response.output_item.done", "output_index": 0, "item": message},
        {"type": "response.completed", "response": reply},
    ]


def messages(prompt, request):
    searches = {"server_tool_use": {"web_search_requests": 2}} if "search" in prompt else {}
    whole, first, last = MESSAGES_USAGE | searches, MESSAGES_USAGE | {"output_tokens": 1}, {"output_tokens": 800}
    if "silent" in prompt:
        whole = first = last = {"input_tokens": 0, "output_tokens": 0}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": request["model"]}
    return {**head, "content": [{"type": "text", "text": TEXT}], "stop_reason": "end_turn", "usage": whole}, [
        {"type": "message_start", "message": {**head, "content": [], "usage": first}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": FIRST_HALF}},
        HALFWAY,
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": SECOND_HALF}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": last | searches},
        {"type": "message_stop"},
    ]


def embeddings(prompt, request):
    usage = {} if "silent" in prompt else {"usage": {"prompt_tokens": 3000, "total_tokens": 3000}}
    data = [{"object": "embedding", "index": 0, "embedding": [0.25, 0.5]}]
    return {"object": "list", "model": request["model"], "data": data, **usage}, []


def generations(prompt, request):
    reply = {"created": 1, "data": [{"b64_json": "AAAA"}] * int(request.get("n", 1))}
    if request["model"] == "gpt-image-1" and "silent" not in prompt:
        details = {"text_tokens": 50, "image_tokens": 0}
        reply["usage"] = {
            "input_tokens": 50,
            "input_tokens_details": details,
            "output_tokens": 1000,
            "total_tokens": 1050,
        }
    return reply, []


def gemini(prompt, request):
    candidate = {"content": {"role": "model", "parts": [{"text": TEXT}]}, "finishReason": "STOP"}
    if "maps" in prompt:
        place = {"maps": {"uri": "https://maps.example/1", "title": "A tea house", "placeId": "places/1"}}
        candidate["groundingMetadata"] = {"groundingChunks": [place]}
    usage = {"promptTokenCount": 3000, "candidatesTokenCount": 500, "totalTokenCount": 3500}
    return {"candidates": [candidate], "usageMetadata": usage}, []


def speech(prompt, request):
    return SOUND, []


def transcriptions(prompt, request):
    if request["model"] == "whisper-1":
        return {"text": TEXT, "duration": 27.0, "usage": {"type": "duration", "seconds": 27}}, []
    details = {"text_tokens": 0, "audio_tokens": 400}
    usage = {"type": "tokens", "input_tokens": 400, "input_token_details": details, "output_tokens": 100}
    return {"text": TEXT, "usage": usage | {"total_tokens": 500}}, []


def rerank(prompt, request):
    reply = {"id": "1", "results": [{"index": 0, "relevance_score": 0.5}]}
    if request["model"].startswith("rerank-v"):  # Cohere's
        return reply | {"meta": {"billed_units": {"search_units": 2}}}, []
    return reply | {"usage": {"total_tokens": 3000}}, []


ROUTES = {
    "generateContent": gemini,
    "speech": speech,
    "transcriptions": transcriptions,
    "rerank": rerank,
    "edits": generations,
    "completions": chat,
    "responses": responses,
    "messages": messages,
    "embeddings": embeddings,
    "generations": generations,
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        request = self.read_request()
        self.server.requests.append(request)
        prompt = json.dumps([request.get(name) for name in ("messages", "input", "prompt", "contents")])
        reply, events = ROUTES[self.path.partition("?")[0].replace(":", "/").rpartition("/")[2]](prompt, request)
        self.close_connection = True
        with suppress(ConnectionError):
            if "fail" in prompt or request.get("model") == "out-of-order":
                self.answer(500, {"error": {"type": "api_error", "message": "The vendor is out of order."}})
            elif "locked" in prompt:
                self.answer(401, {"error": {"type": "authentication_error", "message": "The vendor wants a key."}})
            elif "spent" in prompt:
                self.answer(429, {"error": {"type": "insufficient_quota", "message": "Pay the vendor."}})
            elif reply is SOUND:
                self.begin(200, "audio/mpeg")
                self.write(SOUND)
                self.write("")
            elif request.get("stream"):
                self.stream(events, prompt)
            else:
                self.pause_if_asked(prompt)
                self.answer(200, reply)

    def read_request(self):
        body, content_type = self.rfile.read(int(self.headers["Content-Length"])), self.headers["Content-Type"]
        if not content_type.startswith("multipart/"):
            return json.loads(body)
        parts = message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body).get_payload()
        return {part.get_param("name", header="Content-Disposition"): part.get_payload() for part in parts}

    def answer(self, status, body):
        self.begin(status, "application/json")
        self.write(json.dumps(body))
        self.write("")

    def stream(self, events, prompt):
        self.begin(200, "text/event-stream")
        if "ponder" in prompt:
            self.server.resume.wait(30)
        for event in events:
            if event is HALFWAY:
                self.pause_if_asked(prompt)
                if "break" in prompt:
                    return
            elif isinstance(event, str):
                self.write(f"data: {event}\n\n")
            else:
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.write(f"{name}data: {json.dumps(event)}\n\n")
        self.write("")

    def pause_if_asked(self, prompt):
        if "pause" in prompt:
            self.server.resume.wait(30)

    def begin(self, status, content_type):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("Connection", "close")
        self.send_header("X-Request-Id", "the-vendors-id")
        self.end_headers()

    def write(self, text):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(text.encode()), text.encode()))

    def log_message(self, *_):
        pass


class Upstream(ThreadingHTTPServer):
    request_queue_size = 100

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.resume = threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()
