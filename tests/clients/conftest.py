import ssl

import anthropic
import httpx
import openai
import pytest
from google import genai

from tests.clients.new_api import NewApi
from tests.upstreams.metered import Metered, eventually

NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # loading the certificate store for each client is slow


class Customer(Metered):
    """Alice, with each vendor's own client. None of them retries."""

    def openai(self, key=None):
        http = openai.DefaultHttpxClient(verify=NO_TLS, trust_env=False)
        return openai.OpenAI(base_url=f"{self.site.url}/v1", api_key=key or self.key, max_retries=0, http_client=http)

    def anthropic(self, key=None):
        http = anthropic.DefaultHttpxClient(verify=NO_TLS, trust_env=False)
        return anthropic.Anthropic(base_url=self.site.url, api_key=key or self.key, max_retries=0, http_client=http)

    def gemini(self, key=None):
        options = {"base_url": self.site.url, "httpx_client": httpx.Client(verify=NO_TLS, trust_env=False)}
        self._gemini = genai.Client(api_key=key or self.key, http_options=options)  # it closes once it is dropped
        return self._gemini

    def bills(self):
        """The amount and flags of each, oldest first, once every call has ended."""
        self.wait_for_holds_to_end()
        return [(call["charged"], *call["flags"]) for call in reversed(self.site.rows("/calls"))]

    def only_bill(self):
        (call,) = eventually(lambda: self.site.rows("/calls"))
        return self.site.ok("GET", f"/calls/{call['request_id']}")


@pytest.fixture
def alice(site):
    """She has 10 yuan, and a fake new-api serves every model."""
    with NewApi() as new_api:
        customer = Customer(site, new_api)
        yield customer
        customer.wait_for_holds_to_end()
        assert customer.key not in str(new_api.seen)
