"""The default `serve` on a scratch data directory, filled with the benchmark's customers and prices."""

import os
import secrets
import shlex
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import django
import psutil

MANAGE = [sys.executable, str(Path(__file__).parent.parent / "manage.py")]
ACCOUNTS = 10_000
MODELS = 8
PRICES = {
    "prices": {"input_text": "2", "cache_read": "0.2", "cache_write_5m": "2.5", "output_text": "8"},
    "tiers": [
        {"max_input": 32_000, "max_output": 200, "prices": {"output_text": "4"}},
        {"min_input": 32_000, "prices": {"input_text": "4", "cache_read": "0.4", "output_text": "16"}},
    ],
    "time_multipliers": [
        {"start": "08:30", "end": "00:30", "input": "1.2", "output": "1.5"},
        {"start": "00:30", "end": "08:30", "input": "0.5", "output": "0.75", "cache_read": "0.5"},
    ],
    "variants": [{"when": {"service_tier": "flex"}, "factor": "0.5"}],
    "multiplier": "1.3",
}


@dataclass
class Site:
    url: str
    token: str
    server: psutil.Process
    postgres_bin: Path
    database_url: str

    def python_megabytes(self) -> float:
        """Resident memory, with pages that the processes share counted in each."""
        resident = 0
        for process in [self.server, *self.server.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):  # PostgreSQL's workers come and go
                resident += process.memory_info().rss if "python" in Path(process.exe()).name else 0
        return resident / 1e6

    def audit(self, *options: str) -> None:
        subprocess.run([*MANAGE, "audit", *options], check=True)


@contextmanager
def running_site(*serve_options: str) -> Iterator[Site]:
    with tempfile.TemporaryDirectory(prefix="zhangfang-bench-") as data, socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
        free.close()
        for name in ("DATABASE_URL", "REDIS_URL"):
            os.environ.pop(name, None)
        os.environ.update(ZHANGFANG_DATA_DIR=data, ZHANGFANG_SECRET_KEY=secrets.token_hex(32))
        with subprocess.Popen(
            [*MANAGE, "serve", f"--port={port}", *serve_options], stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                if not any("is ready" in line for line in server.stdout or ()):
                    sys.exit("The server did not start.")
                printed = subprocess.check_output([*MANAGE, "env"], text=True)
                addresses = dict(line.split("=", 1) for line in shlex.split(printed))
                os.environ.update(addresses, DJANGO_SETTINGS_MODULE="zhangfang.settings")
                django.setup()
                yield Site(
                    f"http://127.0.0.1:{port}",
                    _fill(),
                    psutil.Process(server.pid),
                    Path(addresses["POSTGRES_BIN"]),
                    addresses["DATABASE_URL"],
                )
            finally:
                server.terminate()


def _fill() -> str:
    """`user-N` pay cash, `gifted-N` from a credit and `member-N` from one team's wallet.

    One inviter brought in a third of each. One of the four channels has a deal.
    """
    from django.db import connection, transaction

    from accounts.models import Account, ApiKey
    from accounts.owners import create_account, create_team
    from accounts.site import update_site
    from accounts.tokens import create_token, digest
    from common.limits import EARLIEST_TIME
    from ledger.books import Books
    from ledger.models import Credit, CreditKind, Kind, Wallet
    from ledger.money import MICRO
    from pricing.deals import create_deal
    from pricing.services import create_model

    with transaction.atomic():
        update_site("bench", rebate_rate=Decimal("0.05"))
        for number in range(MODELS):
            create_model(f"vendor/model-{number}", "bench", **PRICES)
        inviter, team = create_account("inviter", "bench"), create_team("team", "bench")
        wallets = iter(Wallet.objects.bulk_create(Wallet() for _ in range(3 * ACCOUNTS)))
        accounts = Account.objects.bulk_create(
            Account(id=f"{kind}-{n}", wallet=next(wallets), team=of, inviter=None if n % 3 else inviter)
            for kind, of in (("user", None), ("gifted", None), ("member", team))
            for n in range(ACCOUNTS)
        )
        ApiKey.objects.bulk_create(
            ApiKey(id=n + 1, account=accounts[n], name="bench", digest=digest(f"sk-{n}")) for n in range(ACCOUNTS)
        )
        books = Books([team.wallet_id, *(account.wallet_id for account in accounts[: 2 * ACCOUNTS])])
        for wallet_id in books.balances:
            books.post(wallet_id, Kind.TOPUP.value, 10**8 * MICRO, reference=f"bench-{wallet_id}")
        gifts = Credit.objects.bulk_create(
            Credit(wallet=account.wallet, amount_micro=10**8 * MICRO, kind=CreditKind.GIFT, reference=account.pk)
            for account in accounts[ACCOUNTS : 2 * ACCOUNTS]
        )
        for gift in gifts:
            books.post_credit(gift.wallet_id, gift.pk, Kind.GRANT.value, gift.amount_micro)
        books.save()
        create_deal("bench", channel="channel-0", factor=Decimal("0.7"), starts_at=EARLIEST_TIME)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
    return create_token("operator", "bench", "bench")
