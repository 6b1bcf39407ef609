"""Runs a black-box checker against a scratch server, and then the audit."""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.runtime.installation import Installation

with tempfile.TemporaryDirectory() as directory, Installation(Path(directory)) as site:
    site.start()
    tokens = [f"--operator={site.printed('Operator token')}", f"--gateway={site.printed('Gateway token')}"]
    subprocess.run([*sys.argv[1:], f"--port={site.port}", *tokens], check=True)
    print(site.run("audit"))
