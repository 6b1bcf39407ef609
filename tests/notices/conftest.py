import pytest

from tests.notices.servers import MailSink, receiving, serving


@pytest.fixture
def receiver(site):
    with receiving(site) as server:
        yield server


@pytest.fixture
def sink(site, settings):
    with serving(MailSink, messages=[], refuses=[]) as server:
        settings.EMAIL_IS_SET_UP = True
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
        yield server
