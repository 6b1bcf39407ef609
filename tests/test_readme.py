import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from accounts.tokens import create_token
from billing.models import Call
from tests.upstreams.metered import eventually
from zhangfang import demo_vendor
from zhangfang.demo import fill

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("name", ["README.md", "README.zh-CN.md"])
def test_the_first_screen_streams_a_billed_chat_and_settles_what_it_says(books, server_url, settings, name):
    settings.PUBLIC_URL = server_url
    key = re.search(r"Customer key: +(\S+)", "\n".join(fill()))[1]
    page = (ROOT / name).read_text("utf-8").replace("http://127.0.0.1:8000", server_url)
    environment = {
        "PATH": os.environ["PATH"],
        "CUSTOMER_KEY": key,
        "GATEWAY_TOKEN": create_token("gateway", "readme", "tests"),
    }

    program = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    assert subprocess.check_output([sys.executable, "-c", program], env=environment).decode() == demo_vendor.TEXT
    chat = eventually(Call.objects.filter(channel=demo_vendor.NAME).first)
    assert (chat.account_id, str(chat.model), chat.billed.charged_micro > 0) == ("alice", "demo", True)

    command = re.search(r"```sh\n(curl .*?)```", page, re.DOTALL)[1]
    receipt = json.loads(subprocess.check_output(command, shell=True, env=environment))
    assert f'`"charged": "{receipt["charged"]}"`' in page


def test_every_link_between_pages_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
