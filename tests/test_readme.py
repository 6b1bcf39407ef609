import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from accounts.tokens import create_token
from zhangfang.demo import fill

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("name", ["README.md", "README.zh-CN.md"])
def test_the_first_call_is_charged_what_the_readme_says(books, server_url, name):
    fill()
    page = (ROOT / name).read_text("utf-8")
    command = re.search(r"```sh\n(curl .*?)```", page, re.DOTALL)[1].replace("http://127.0.0.1:8000", server_url)
    environment = {"PATH": os.environ["PATH"], "GATEWAY_TOKEN": create_token("gateway", "readme", "tests")}
    receipt = json.loads(subprocess.check_output(command, shell=True, env=environment))
    assert f'`"charged": "{receipt["charged"]}"`' in page


def test_every_link_between_pages_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
