import argparse
import importlib
import sys

SUITES = {
    "rates": "settles, batches and authorizations beside pgbench (the default; about 3 minutes)",
    "meter": "the meter and the plug-in beside a bare LiteLLM proxy (installs it; about 3 minutes)",
    "pricing": "reading and pricing one usage object, beside LiteLLM and genai-prices (installs them)",
    "editor": "opening the price editor on a model with 50 rules",
    "scale": "rates, pages, size and a million-row export with 5 million calls stored (about 15 minutes)",
    "isolation": "settles beside exports and a flood of bad keys (about 2 minutes)",
    "corrections": "previewing and correcting 100,000 calls while settles go on (about 2 minutes)",
    "soak": "memory and lag over 10 minutes at the top rate",
    "new_api_log": "compare_new_api on a million generated rows (about a minute)",
    "upgrade": "migrating a site of the first release with 5 million calls (about 10 minutes)",
    "faults": "crashes and outages under load",
    "cluster": "failovers under Patroni, with two web servers (needs etcd and patroni; about 4 minutes)",
}

parser = argparse.ArgumentParser(
    "run bench",
    epilog="\n".join(f"{name:10} {purpose}" for name, purpose in SUITES.items()),
    formatter_class=argparse.RawDescriptionHelpFormatter,
)
parser.add_argument("suite", nargs="?", choices=SUITES, default="rates")
options, sys.argv[1:] = parser.parse_known_args()
importlib.import_module(f"bench.{options.suite}").main()
