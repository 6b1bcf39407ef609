"""The long form of the fault tests: `./run bench faults [NAME ...]`."""

import tempfile
from argparse import ArgumentParser
from pathlib import Path

from tests.faults.harness import FAULTS, LONG, harness


def main() -> None:
    faults = {fault.__name__: fault for fault in FAULTS}
    parser = ArgumentParser(prog="./run bench faults", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(faults)}; all by default")
    names = parser.parse_args().names or list(faults)
    if unknown := set(names) - set(faults):
        parser.error(f"no fault is called {min(unknown)}")

    print("| Fault | Calls, each found once | 503s | Failed connections | Slowest answer | Longest pause in settling |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as directory, harness(Path(directory), LONG) as running:
        for name in names:
            load = running.survive(faults[name])
            print(
                f"| {name.replace('_', ' ')} | {len(load.receipts):,} | {load.outcomes[503]:,} "
                f"| {load.outcomes['cut']:,} | {load.slowest_seconds:.1f} s | {load.longest_gap_seconds:.1f} s |",
                flush=True,
            )
