"""The refusals. A whole backup and restore under load is one of the faults in tests/faults."""

import pytest
from django.core.management import CommandError, call_command
from django.db import connection


def test_a_restore_never_overwrites_a_database_in_use(site, tmp_path):
    call_command("backup", tmp_path / "books.dump")
    site.account("alice", "5")
    with pytest.raises(CommandError, match="already has tables"):
        call_command("restore", tmp_path / "books.dump")
    assert site.balance("alice") == 5


def test_a_failed_backup_leaves_the_last_good_one(books, tmp_path, monkeypatch):
    dump = tmp_path / "books.dump"
    call_command("backup", dump)
    good = dump.read_bytes()
    monkeypatch.setitem(connection.settings_dict, "NAME", "no_such_database")
    with pytest.raises(CommandError, match="pg_dump failed"):
        call_command("backup", dump)
    assert good.startswith(b"PGDMP")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [good]


def test_a_backup_into_a_missing_directory_names_the_cause(books, tmp_path):
    with pytest.raises(CommandError, match="No such file or directory"):
        call_command("backup", tmp_path / "missing/books.dump")
