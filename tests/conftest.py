"""Tests commit for real, since the server's threads and every race need their own connections."""

import socket
import tempfile
import threading
from pathlib import Path

import pytest
from django.apps import apps
from django.db import connection
from django.utils import translation
from hypothesis import HealthCheck, settings

from tests.site import Site
from zhangfang import web

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_SCRATCH = tempfile.TemporaryDirectory(prefix="zhangfang-")
MADE_BY_MIGRATE = {
    "auth_permission",
    "auth_group",
    "auth_group_permissions",
    "django_content_type",
    "backoffice_readymadegroup",
}


def pytest_configure():
    from django.conf import settings

    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher", *settings.PASSWORD_HASHERS]
    settings.SPOOL_DIR = Path(_SCRATCH.name) / "spool"  # the tests' server must never take a real site's settles


@pytest.fixture(scope="session")
def database(django_db_blocker, django_test_environment):
    with django_db_blocker.unblock():
        original = connection.settings_dict["NAME"]
        connection.creation.create_test_db(verbosity=0, autoclobber=True, serialize=False)
        yield
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                " WHERE datname = current_database() AND pid <> pg_backend_pid()"
            )
        connection.creation.destroy_test_db(original, verbosity=0)


def empty_tables():
    tables = {model._meta.db_table for model in apps.get_models(include_auto_created=True)} - MADE_BY_MIGRATE
    without_triggers("; ".join(f"DELETE FROM {table}" for table in tables))


def without_triggers(sql):
    """What only a superuser could do: change rows behind the guards' back."""
    with connection.cursor() as cursor:
        cursor.execute(f"SET LOCAL session_replication_role = replica; {sql}")


@pytest.fixture(autouse=True)
def in_english():
    """Django's test client leaves the language of its last request active in the thread."""
    yield
    translation.deactivate()


@pytest.fixture
def books(database):
    """An empty database."""
    yield
    empty_tables()


@pytest.fixture(scope="session")
def server_url(database):
    """The real web server, in this process."""
    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = web.server()
        thread = threading.Thread(target=server.run, args=[[listening]], daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listening.getsockname()[1]}"
        server.should_exit = True
        thread.join(5)


@pytest.fixture
def site(books, server_url):
    """An empty site with the models `cent` and `card`, spoken to over HTTP. The audit must be clean afterwards."""
    site = Site(server_url)
    yield site
    site.http.close()
    assert site.audit() == []
