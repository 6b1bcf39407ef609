"""`compare_new_api` on a generated log in which every call differs, which is its slowest case."""

import csv
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.report import Report

RUN = Path(__file__).parent.parent / "run"
MODELS = 50
COLUMNS = "id user_id created_at type content username model_name quota prompt_tokens completion_tokens group other"
RATIOS = {"model_ratio": 1.25, "completion_ratio": 4, "cache_ratio": 0.1}


def main() -> None:
    rows = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    report = Report()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        environment = {name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")}
        environment["ZHANGFANG_DATA_DIR"] = str(folder / "data")
        dearer = RATIOS | {"quota_type": 0, "model_ratio": 1.5, "cache_ratio": 0.2}
        answer = {"data": [dearer | {"model_name": f"model-{number}"} for number in range(MODELS)]}
        (folder / "pricing.json").write_text(json.dumps(answer))
        _run(environment, "import_new_api", "--rate", "7.3", "--yes", "--pricing", folder / "pricing.json")
        for count in rows // 10, rows:
            _write_log(folder / "logs.csv", count)
            start = time.perf_counter()
            usage = _run(environment, "compare_new_api", folder / "logs.csv")
            report.under(f"Compare {count:,} rows", time.perf_counter() - start, 60, "s")
            report.note(
                "  Its CPU time and peak memory",
                f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1024:.0f} MB",
            )
    report.print()


def _run(environment: dict[str, str], *arguments: str | Path) -> resource.struct_rusage:
    process = subprocess.Popen([RUN, *arguments], env=environment, stdout=subprocess.DEVNULL)
    _pid, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{arguments[0]} failed.")
    return usage


def _write_log(path: Path, rows: int) -> None:
    choose = random.Random(1)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS.split())
        for number in range(rows):
            user, prompt, completion = choose.randrange(5000), choose.randint(500, 50_000), choose.randint(1, 2000)
            cached = choose.choice([0, choose.randint(0, prompt)])
            quota = round((prompt - 0.9 * cached + 4 * completion) * 1.25)
            other = RATIOS | {"cache_tokens": cached, "group_ratio": 1, "model_price": -1, "frt": 812}
            other_json = json.dumps(other | {"admin_info": {"use_channel": ["3"]}, "request_path": "/v1/responses"})
            who = [number, user, 1_790_000_000 + number, 2, "模型倍率 1.25", f"user{user}"]
            writer.writerow([*who, f"model-{number % MODELS}", quota, prompt, completion, "default", other_json])
