"""Starting on a database that is unsuitable, or whose upgrade takes long."""

import os
import signal

import psycopg
import pytest

from tests.runtime.installation import Installation, empty_database, eventually

APART = {"REDIS_URL": "redis+socket:///unused", "ZHANGFANG_SECRET_KEY": "for the set-up tests"}
SLOW_MIGRATION = """
import sys
from django.db import migrations

def work(apps, editor):
    editor.execute("CREATE TABLE upgraded ()")
    print("1 of 2 calls", file=sys.stderr)
    editor.execute("SELECT pg_advisory_xact_lock(7)")

class Migration(migrations.Migration):
    operations = [migrations.RunPython(work)]
"""


def refusal(directory, url):
    site = Installation(directory, DATABASE_URL=url, **APART)
    error = site.run("web", "--port", site.port, expect=1)
    assert "Traceback" not in error
    return error


def test_a_database_in_another_encoding_is_refused_by_name(tmp_path):
    with empty_database("ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0") as url:
        assert "encoding is LATIN1" in refusal(tmp_path, url)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("role = pg_monitor", "must own the database"), ("default_transaction_read_only = on", "is read-only")],
)
def test_a_database_that_cannot_be_written_is_refused_with_the_cause(tmp_path, setting, cause):
    with empty_database() as url:
        with psycopg.connect(url) as link:
            link.execute(f"ALTER DATABASE {link.info.dbname} SET {setting}")
        assert cause in refusal(tmp_path, url)


def test_a_long_upgrade_shows_its_progress_outlasts_the_timeouts_and_can_be_interrupted(tmp_path):
    (tmp_path / "slow/migrations").mkdir(parents=True)
    (tmp_path / "slow/migrations/__init__.py").touch()
    (tmp_path / "slow/migrations/0001_rewrite.py").write_text(SLOW_MIGRATION)
    (tmp_path / "newer.py").write_text("from zhangfang.settings import *\nINSTALLED_APPS += ['slow']")
    waiting = """SELECT FROM pg_stat_activity WHERE datname = current_database()
        AND wait_event = 'advisory' AND clock_timestamp() - query_start > interval '2.5 s'"""
    with (
        empty_database() as url,
        psycopg.connect(url, autocommit=True) as link,
        Installation(tmp_path, DATABASE_URL=url, PYTHONPATH=str(tmp_path), **APART) as site,
    ):
        site.run("migrate")
        site.environment["DJANGO_SETTINGS_MODULE"] = "newer"
        link.execute(f"ALTER DATABASE {link.info.dbname} SET statement_timeout = '2s'")
        link.execute("SELECT pg_advisory_lock(7)")

        site.launch("web", "--port", str(site.port))
        eventually(lambda: site.process.poll() is not None or link.execute(waiting).rowcount, "it has waited long")
        assert "slow.0001_rewrite (safe to interrupt)\n1 of 2 calls" in site.log.read_text()
        assert site.process.poll() is None
        os.killpg(site.process.pid, signal.SIGINT)
        assert site.process.wait(15) == 0
        eventually(lambda: not link.execute(waiting).rowcount, "its statement has ended")
        assert link.execute("SELECT to_regclass('upgraded')").fetchone() == (None,)
        assert "Traceback" not in site.log.read_text()

        link.execute("SELECT pg_advisory_unlock(7)")
        site.start("--workers", "1", command="web")
        assert link.execute("SELECT to_regclass('upgraded')").fetchone() == ("upgraded",)
