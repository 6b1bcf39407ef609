"""/v1/embeddings and /v1/rerank, which have input alone."""

from metering.estimates import to_tokens, weigh_prompt
from metering.fields import Json
from metering.reply import Reply, part
from metering.request import Request


class EmbeddingsReply(Reply):
    payload_fields = ("data", "usage")


class Embeddings(Request):
    reply_class = EmbeddingsReply
    prompt_fields = ("input",)


class RerankReply(Reply):
    payload_fields = ("results", "data", "usage", "meta")

    def read_whole(self, body: Json) -> None:
        # Cohere and those who copy it have no `usage`.
        meta = part(body, "meta")
        places = part(meta, "tokens"), part(body, "tokens"), part(meta, "billed_units")
        counts = (place.get(name) for place in places for name in ("input_tokens", "total_tokens"))
        tokens = next(filter(None, counts), None)
        if tokens and not self.usages:
            self.add_usage({"prompt_tokens": tokens})
        if type(searches := part(meta, "billed_units").get("search_units")) in (int, float):
            self.calls = searches


class Rerank(Request):
    reply_class = RerankReply
    prompt_fields = ("query", "documents")

    def read(self) -> None:
        """The query is read again with each document."""
        documents = self.fields.get("documents")
        repeats = len(documents) - 1 if type(documents) is list and documents else 0
        query_tokens = to_tokens(weigh_prompt(self.fields.get("query")))
        self.counters["input_text"] = (self.counters["input_text"] or 0) + repeats * query_tokens
