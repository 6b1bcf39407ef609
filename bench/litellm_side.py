"""Run by `bench.litellm_costs` in an environment that has LiteLLM: answers its price file's path, or calls' costs."""

import json
import re
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

import litellm
from litellm._internal_context import pinned_billing_time
from litellm.cost.image.response import image_response_cost
from litellm.cost_calculator import batch_cost_calculator, default_video_cost_calculator, ocr_cost
from litellm.llms.base_llm.ocr.transformation import OCRResponse, OCRUsageInfo
from litellm.types.utils import ImageObject, ImageResponse

_NO_PRICE = re.compile("not found in cost map|isn't mapped|No pricing information found")


def cost(name: str, provider: str, mode: str, usage: Any, units: dict[str, int], options: dict[str, str]) -> float:
    if usage:
        return of_tokens(name, provider, usage, options)
    if mode == "video_generation":
        return default_video_cost_calculator(name, units["seconds"], provider, None, options.get("resolution"))
    if "images" in units:
        return of_pictures(name, provider, units["images"], options)
    if "pages" in units:
        response = OCRResponse(pages=[], model=name, usage_info=OCRUsageInfo(pages_processed=units["pages"]))
        return sum(ocr_cost(name, provider, response))
    if "characters" in units:
        spoken = {"call_type": "speech", "prompt_characters": units["characters"]}
        return sum(litellm.cost_per_token(name, custom_llm_provider=provider, **spoken))
    heard = {"call_type": "transcription", "audio_transcription_file_duration": units["seconds"]}
    return sum(litellm.cost_per_token(name, custom_llm_provider=provider, **heard))


def of_tokens(name: str, provider: str, usage: dict[str, Any], options: dict[str, str]) -> float:
    whole = litellm.Usage(**usage, **{key: options[key] for key in ("speed", "inference_geo") if key in options})
    tier, region = options.get("service_tier"), options.get("inference_geo")
    if tier == "batch":
        return sum(batch_cost_calculator(whole, name, provider))
    place = {"vertex_location": "us-east5"} if region == "regional" else {"data_residency": region}
    counts = usage["prompt_tokens"], usage["completion_tokens"]
    return sum(
        litellm.cost_per_token(
            name, *counts, custom_llm_provider=provider, usage_object=whole, service_tier=tier, **place
        )
    )


def of_pictures(name: str, provider: str, count: int, options: dict[str, str]) -> float:
    made = (
        dict(zip(("width", "height"), map(int, options["size"].split("x")), strict=True)) if "size" in options else None
    )
    response = ImageResponse(data=[ImageObject(url="made", provider_specific_fields=made) for _each in range(count)])
    response.usage = None
    return image_response_cost(
        model=name,
        custom_llm_provider=provider,
        completion_response=response,
        n=count,
        size=options.get("size"),
        optional_params=options,
        call_type="image_generation",
        **dict.fromkeys(["quality", "model_info", "vertex_location", "service_tier", "logging_obj"]),
    )


def main() -> None:
    litellm.suppress_debug_info = True
    if sys.argv[1] == "file":
        print(Path(litellm.__file__).with_name("model_prices_and_context_window_backup.json"))
        return
    costs: list[float | None] = []
    for *call, at in json.load(sys.stdin):
        with pinned_billing_time(datetime.fromisoformat(at)):
            try:
                costs.append(cost(*call))
            except Exception as error:
                if not _NO_PRICE.search(str(error)):
                    raise
                costs.append(None)
    print(json.dumps(costs))


if __name__ == "__main__":
    main()
