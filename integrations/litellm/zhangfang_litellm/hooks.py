"""Notes on the Call what LiteLLM learns. No hook settles or releases, so no order of hooks bills twice."""

from copy import deepcopy
from typing import Any

import litellm
from litellm.integrations.custom_logger import CustomLogger
from litellm.types.llms.openai import ResponseCompletedEvent, ResponseIncompleteEvent
from pydantic_core import to_jsonable_python

from metering import Refused, Request
from metering.fields import Json

from .call import Call, current_call
from .cashier import Cashier
from .deployment import Deployment


class Hooks(CustomLogger):
    def __init__(self, cashier: Cashier) -> None:
        super().__init__()
        self._cashier = cashier

    async def async_pre_call_hook(self, user_api_key_dict: Any, cache: Any, data: dict, call_type: Any) -> None:
        call = current_call.get()
        # Until a deployment is chosen it is not matched by id, so that no customer's request can slip past this hook.
        if not call or not call.grant or (call.deployment and not _customers_call(data)):
            return
        if data.get("model") != call.request.model:  # the proxy's settings have put another in its place
            call.request.model = str(data.get("model"))
            try:
                await self._cashier.admit(call)
            except Refused as refusal:
                call.refusal = refusal
                raise
        _prepare(call.request, call.grant["max_output_tokens"], data)

    async def async_filter_deployments(
        self,
        model: str,
        healthy_deployments: list,
        messages: Any,
        request_kwargs: dict | None = None,
        parent_otel_span: Any = None,
    ) -> list[dict]:
        """A key is served by the deployments of its line alone, and a key with no line by those with none."""
        call = _customers_call(request_kwargs or {})
        if not call or not healthy_deployments:
            return healthy_deployments
        line = call.grant["line"]
        on_line = [each for each in healthy_deployments if (each.get("model_info") or {}).get("line") == line]
        if not on_line:
            message = f"The model {model!r} is not offered{f' on the line {line!r}' if line else ''}."
            if not call.deployment:  # or else it is a fallback, and the first failure is the one to tell of
                call.refusal = Refused(404, "unknown_model", message, "model")
            raise litellm.NotFoundError(message, model, "")
        call.refusal = None
        return on_line

    async def async_pre_call_deployment_hook(self, kwargs: dict[str, Any], call_type: Any) -> None:
        if call := _customers_call(kwargs):
            if kwargs.get("model_info") or not call.deployment:
                call.deployment = Deployment(kwargs.get("model_info") or {})
            call.deployment.note_request(kwargs, getattr(call_type, "value", call_type))
            if kwargs.get("fallback_depth"):  # the model that serves is the one billed
                call.request.model = (kwargs.get("litellm_metadata") or kwargs["metadata"])["model_group"]

    async def async_post_call_success_deployment_hook(self, request_data: dict, response: Any, call_type: Any) -> None:
        # The one hook that sees the upstream's reply before it is translated.
        if (call := _customers_call(request_data)) and call.deployment:
            if isinstance(response, ResponseCompletedEvent | ResponseIncompleteEvent):
                response = response.response
            if call.deployment.speaks_responses and isinstance(response, litellm.ResponsesAPIResponse):
                call.deployment.output = _plain(response.output)
            _note_tier(call, response)

    async def async_post_call_response_headers_hook(
        self,
        data: dict,
        user_api_key_dict: Any,
        response: Any,
        request_headers: Any = None,
        litellm_call_info: Any = None,
    ) -> None:
        # It runs as soon as an upstream has begun a stream, also if the client leaves before the first event.
        if response is not None and (call := _customers_call(data)):
            call.answered = True

    async def async_post_call_failure_hook(
        self, request_data: dict, original_exception: Exception, user_api_key_dict: Any, traceback_str: Any = None
    ) -> None:
        if call := _customers_call(request_data):
            call.reply.failed = True
            call.reported_usage = call.reported_usage or _plain(request_data.get("combined_usage_object"))

    async def async_log_success_event(self, kwargs: dict, response_obj: Any, start_time: Any, end_time: Any) -> None:
        if call := _customers_call(kwargs):
            call.reported_usage = _plain(kwargs["standard_logging_object"]["metadata"]["usage_object"])
            _note_tier(call, response_obj)
            # LiteLLM reads a responses stream to its end after the client has left.
            call.reply.complete |= getattr(response_obj, "status", None) == "completed"
            call.reported.set()


def _customers_call(litellm_data: Json) -> Call | None:
    """The call that a hook is about. None for the operator's, and for those that guardrails and caches make."""
    call = current_call.get()
    return call if call and call.grant and litellm_data.get("litellm_call_id") == call.request_id else None


def _prepare(request: Request, max_output_tokens: int | None, data: Json) -> None:
    """Make the meter's edits, and no others, in LiteLLM's copy of the request, which has edits of its own."""
    if not request.can_limit_output:
        data.pop("stream", None)  # a form's "false" would count as true
        return
    before = deepcopy(_settings_of(request))
    request.prepare(max_output_tokens)
    after = _settings_of(request)
    data.update({name: value for name, value in after.items() if value != before.get(name)})
    for name in before.keys() - after.keys():
        data.pop(name, None)


def _settings_of(request: Request) -> Json:
    """LiteLLM itself asks for a stream's usage, of those upstreams that take the question."""
    left_alone = (*request.prompt_fields, "stream_options")
    return {name: value for name, value in request.body.items() if name not in left_alone}


def _note_tier(call: Call, response: Any) -> None:
    if type(tier := getattr(response, "service_tier", None)) is str and tier:
        call.reply.options["service_tier"] = tier


def _plain(value: Any) -> Any:
    return to_jsonable_python(value, exclude_none=True, inf_nan_mode="null", serialize_unknown=True)
