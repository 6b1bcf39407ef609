"""The billed routes. Whatever is not listed is closed, so a route that an upstream adds is never free."""

from metering.errors import Refused
from metering.fields import Json
from metering.protocols import anthropic, audio, chat, embeddings, gemini, images, responses, video
from metering.request import Request

BILLED: dict[str, type[Request]] = {
    "/v1/chat/completions": chat.Chat,
    "/v1/completions": chat.Chat,
    "/v1/responses": responses.Responses,
    "/v1/responses/compact": responses.Compaction,
    "/v1/embeddings": embeddings.Embeddings,
    "/v1/rerank": embeddings.Rerank,
    "/v1/messages": anthropic.Messages,
    "/v1/images/generations": images.Images,
    "/v1/images/edits": images.Images,
    "/v1/audio/speech": audio.Speech,
    "/v1/audio/transcriptions": audio.Transcription,
    "/v1/videos": video.Video,
    "/v1/video/generations": video.Video,
}


def find_route(path: str) -> type[Request] | None:
    """The kind of request that is posted to this path, if it is billed."""
    if route := BILLED.get(path):
        return route
    named = gemini.PATH.fullmatch(path)
    return gemini.GenerateContent if named and named["method"] in ("generateContent", "streamGenerateContent") else None


def read_request(path: str, body: Json) -> Request:
    route = find_route(path)
    if route is None:
        raise closed_route()
    return route(body, path)


def closed_route() -> Refused:
    return Refused(403, "forbidden", "This route is not open to customers' keys.")
