import pytest

from zhangfang.runtime import programs
from zhangfang.runtime.errors import SetupError


@pytest.fixture
def bare_machine(tmp_path, monkeypatch):
    """A PATH with nothing on it but what a test puts there."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(programs, "POSTGRES_PLACES", [])
    monkeypatch.setattr(programs, "_conda_prefix", lambda: tmp_path / "conda")

    def add(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin; cd '{tmp_path}'\n{script}\n")
        (tmp_path / name).chmod(0o755)

    return add


def test_a_postgres_that_is_too_old_is_replaced_by_the_first_package_manager_that_can(bare_machine, tmp_path, capfd):
    bare_machine("postgres", "echo 'postgres (PostgreSQL) 14.9'")
    bare_machine("packaged", "echo 'postgres (PostgreSQL) 17.2'")
    bare_machine("brew", "exit 1")
    bare_machine("micromamba", "mkdir -p conda/bin && cp packaged conda/bin/postgres")

    assert programs.postgres_bin() == tmp_path / "conda/bin"
    assert "PostgreSQL is missing. Installing it with micromamba" in capfd.readouterr().err
    assert programs.postgres_bin(14) == tmp_path


def test_with_no_package_manager_the_error_says_what_to_install(bare_machine):
    with pytest.raises(SetupError, match=r"Redis is missing.*REDIS_URL"):
        programs.redis_server()
