"""The installed command, away from the checkout. These tests download packages, so `./run test` leaves them out."""

import re
import subprocess
import sys

import httpx
import pytest

from tests.runtime.installation import ROOT, Installation, eventually


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)


def wheel(directory):
    uv("build", "--out-dir", directory, ROOT)  # By way of the source archive, so that is checked too.
    return next(directory.glob("*.whl"))


def git_url(directory):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_installed_command_settles_a_call_and_serves_translated_pages(source, tmp_path):
    venv = tmp_path / "venv"
    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv, "--constraint", ROOT / "requirements/base.txt", source(tmp_path))

    with Installation(tmp_path / "elsewhere", command=[venv / "bin/zhangfang"]) as site:
        site.start()
        site.api("POST", "/models", name="demo", prices={"input_text": "2", "output_text": "8"})
        site.api("POST", "/accounts", id="alice")
        site.api("POST", "/topups", reference="first", account="alice", amount="10")
        usage = {"prompt_tokens": 3000, "completion_tokens": 800}
        receipt = site.api("POST", "/settle", request_id="r1", account="alice", model="demo", usage=usage)
        assert receipt["balance"] == "9.987600"
        day = receipt["occurred_at"][:10]
        totals = f"/usage/daily?account=alice&from={day}&to={day}"
        eventually(lambda: site.api("GET", totals)["results"], "Celery has built the daily totals")

        with httpx.Client(base_url=site.url, follow_redirects=True, trust_env=False) as browser:
            for page in ("/admin/", "/console/", "/console/models", "/api/docs"):
                html = browser.get(page).raise_for_status().text
                assets = re.findall(r'(?:src|href)="(/static/[^"]+)"', html)
                assert assets, page
                for asset in assets:
                    browser.get(asset).raise_for_status()
            for language, words in {"zh-CN": "模型", "en": "Models"}.items():
                assert words in browser.get("/console/models", headers={"Accept-Language": language}).text
        site.run("audit")
