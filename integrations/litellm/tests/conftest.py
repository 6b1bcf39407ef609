import os
import subprocess
from pathlib import Path

import pytest
from stack import Customer, Link, Proxy, Zhangfang, free_port, running
from upstream import Upstream

RUN = Path(__file__).parents[3] / "run"
TOKEN_PRICES = {
    "input_text": "2",
    "output_text": "8",
    "cache_read": "0.5",
    "cache_write_5m": "2.5",
    "cache_write_1h": "4",
    "web_search": "0.03",
}
# Public name: the upstream model, and the prices in Zhangfang.
MODELS = {
    "gpt": ("openai/gpt-4o", TOKEN_PRICES),
    "vllm": ("hosted_vllm/qwen", TOKEN_PRICES),  # speaks chat alone, so LiteLLM translates the other protocols
    "claude": ("anthropic/claude-sonnet-4-5", TOKEN_PRICES),
    "unlogged": ("openai/gpt-4o", TOKEN_PRICES),
    "flaky": ("openai/out-of-order", {"input_text": "1", "output_text": "1"}),
    "free": ("openai/gpt-4o", {"input_text": "0", "output_text": "0"}),
    "embedder": ("openai/text-embedding-3-small", {"input_text": "0.5", "output_text": "0"}),
    "painter": ("openai/dall-e-2", {"per_call": "0.2"}),
    "token-painter": ("openai/gpt-image-1", {"input_text": "2", "output_text": "8", "output_image": "100"}),
    "unpriced": ("openai/gpt-4o", None),
    "gemini": ("gemini/gemini-2.5-flash", TOKEN_PRICES),
    "searcher": ("openai/gpt-4o-search-preview", TOKEN_PRICES),
    "gpt-plus": ("openai/gpt-4o", TOKEN_PRICES | {"tool.file_search": "0.02"}),
    "claude-plus": ("anthropic/claude-sonnet-4-5", TOKEN_PRICES),
    "gemini-plus": ("gemini/gemini-2.5-flash", TOKEN_PRICES | {"tool.google_maps": "0.1"}),
    "studio": ("openai/gpt-image-1-mini", {"images": "0.1"}),
    "speaker": ("openai/tts-1", {"characters": "100"}),
    "listener": ("openai/whisper-1", {"seconds": "0.001"}),
    "token-listener": ("openai/gpt-4o-transcribe", {"input_text": "2", "input_audio": "40", "output_text": "8"}),
    "ranker": ("cohere/rerank-v3.5", {"per_call": "0.015"}),
    "token-ranker": ("hosted_vllm/bge-reranker", {"input_text": "0.5", "output_text": "0"}),
}
VARIANTS = {
    "gpt-plus": [{"when": {"service_tier": "priority"}, "factor": "2"}],
    "claude-plus": [{"when": {"inference_geo": "us"}, "factor": "1.1"}],
    "studio": [{"when": {"size": "1024x1024"}}, {"when": {"size": "1536x1024"}, "prices": {"images": "0.15"}}],
}


@pytest.fixture(scope="session")
def zhangfang(tmp_path_factory):
    directory, port = tmp_path_factory.mktemp("zhangfang"), free_port()
    environment = {name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")}
    environment["ZHANGFANG_DATA_DIR"] = str(directory / "data")

    def token(role):
        command = [RUN, "create_token", "--role", role, "--name", f"litellm-{role}"]
        return subprocess.check_output(command, env=environment, text=True).split()[-1]

    url = f"http://127.0.0.1:{port}"
    with running([RUN, "serve", "--port", str(port)], environment, directory / "log", f"{url}/healthz"):
        server = Zhangfang(url, token("operator"), token("gateway"))
        for name, (_, prices) in MODELS.items():
            if prices:
                server.post("/models", name=name, prices=prices, variants=VARIANTS.get(name, []))
        server.post("/lines", name="economy", factor="0.5")
        yield server
        subprocess.run([RUN, "audit"], env=environment, check=True)


@pytest.fixture(scope="session")
def link(zhangfang):
    return Link(zhangfang.url)


@pytest.fixture(scope="session")
def upstream():
    return Upstream()


@pytest.fixture(scope="session")
def proxy(tmp_path_factory, zhangfang, link, upstream):
    deployments = [
        {
            "model_name": name,
            "litellm_params": {"model": model, "api_base": upstream.url, "api_key": "x", "no-log": name == "unlogged"},
            "model_info": {"id": f"{name}-channel"},
        }
        for name, (model, _) in MODELS.items()
    ]
    economy = {"id": "economy-channel", "line": "economy"}
    deployments.append(deployments[0] | {"model_info": economy})
    config = {
        "model_list": deployments,
        "router_settings": {"num_retries": 0, "disable_cooldowns": True, "fallbacks": [{"flaky": ["gpt"]}]},
        "litellm_settings": {"cache": True, "cache_params": {"type": "local", "mode": "default_off"}},
    }
    proxy = Proxy(tmp_path_factory.mktemp("proxy"), link.url, zhangfang.gateway_token, config)
    proxy.environment["HTTP_PROXY"] = upstream.url  # a way out to the vendors that does not lead to Zhangfang
    proxy.start()
    yield proxy
    proxy.stop()


@pytest.fixture(autouse=True)
def all_is_well(link, upstream):
    link.fault = None
    upstream.requests.clear()
    upstream.resume.clear()
    yield
    upstream.resume.set()


@pytest.fixture
def newcomer(zhangfang, proxy):
    return Customer(zhangfang, proxy)


@pytest.fixture
def alice(zhangfang, proxy):
    customer = Customer(zhangfang, proxy)
    customer.top_up("1")
    return customer
