"""Runs the examples in docs/gateways.md as they are written."""

import json
import os
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

PAGE = (Path(__file__).parents[1] / "docs/gateways.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_each_command_gives_the_answer_shown_under_it(site):
    site.ok("POST", "/models", {"name": "demo", "prices": {"input_text": "2", "output_text": "8"}})
    key = site.key(site.account("alice", "10"))
    variables = {"ZHANGFANG_URL": site.url, "ZHANGFANG_TOKEN": site.gateway, "CUSTOMER_KEY": key["key"]}

    for example in zip(blocks("sh"), blocks("json"), strict=True):
        command, shown = (block.replace('"key_id": 1', f'"key_id": {key["id"]}') for block in example)
        answer = subprocess.check_output(["sh", "-ec", command], env={"PATH": os.environ["PATH"], **variables})
        assert json.loads(shown).items() <= json.loads(answer).items(), answer
    assert str(site.available("alice")) == "9.974920"


def test_the_retry_loop_outlasts_lost_answers_and_charges_once(site):
    faults = ["no answer", 503, 401]

    class FaultyNetwork(BaseHTTPRequestHandler):
        def do_POST(self):
            answer = site.send("POST", site.url + self.path, self.rfile.read(int(self.headers["Content-Length"])))
            status = faults.pop(0) if faults else answer.status_code
            if status != "no answer":
                self.send_response(status)
                self.end_headers()
                self.wfile.write(answer.content)

    example = {}
    exec(*blocks("python"), example)
    site.account("alice", "1")
    with HTTPServer(("127.0.0.1", 0), FaultyNetwork) as network:
        threading.Thread(target=network.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{network.server_port}"
        settled = example["settle"](url, site.gateway, site.call("alice"))
        refused = example["settle"](url, site.gateway, site.call("nobody"))
        network.shutdown()

    assert (faults, settled.status_code, refused.status_code) == ([], 200, 422)
    assert str(site.balance("alice")) == "0.990000"
