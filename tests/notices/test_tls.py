import socket
import ssl

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from django.core.mail.backends.smtp import EmailBackend

from notices.mail_server import email_settings
from notices.models import Delivery, Email
from tests.notices.servers import one_round, receiving


@pytest.fixture
def certified(tmp_path, monkeypatch):
    """Makes a server's TLS context. The site trusts one authority alone."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))

    def context(host="127.0.0.1", is_trusted=True):
        made = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        (authority if is_trusted else trustme.CA()).issue_cert(host).configure_cert(made)
        return made

    return context


class Mailbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append((envelope.rcpt_tos, session.auth_data.password))
        return "250 ok"


@pytest.fixture
def alert_through(site, settings):
    """Sends alice's alert through a mail server with these options. Answers the recipients and passwords it got."""

    def send(scheme, **options):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        server = Controller(
            mailbox := Mailbox(),
            "127.0.0.1",
            port,
            ready_timeout=30,
            authenticator=lambda *args: AuthResult(success=True, auth_data=args[-1]),
            auth_require_tls="tls_context" in options,  # it notices STARTTLS alone
            **options,
        )
        settings.EMAIL_IS_SET_UP = True
        for name, value in email_settings(f"{scheme}://shop:p%40ss@127.0.0.1:{port}").items():
            setattr(settings, name, value)
        site.account("alice", "10", email="alice@example.com")
        site.ok("PUT", "/balance-alerts", {"account": "alice", "threshold": "5"})
        site.spend("alice", 600)
        server.start()
        try:
            one_round()
        finally:
            server.stop()
        return mailbox

    return send


SCHEMES = [("smtps", "ssl_context"), ("smtp+ssl", "ssl_context"), ("smtp+tls", "tls_context")]
FLAWS = [{"is_trusted": False}, {"host": "other.example"}]


@pytest.mark.parametrize(("scheme", "option"), SCHEMES)
def test_mail_is_sent_over_tls_with_the_password_of_the_url(alert_through, certified, scheme, option):
    assert alert_through(scheme, **{option: certified()}) == [(["alice@example.com"], b"p@ss")]


@pytest.mark.parametrize(("scheme", "option", "flaw"), [(*SCHEMES[0], FLAWS[0]), (*SCHEMES[2], FLAWS[1])])
def test_a_mail_server_with_a_wrong_certificate_gets_nothing(alert_through, certified, scheme, option, flaw):
    assert alert_through(scheme, **{option: certified(**flaw)}) == []
    assert "CERTIFICATE_VERIFY_FAILED" in Email.objects.get(state="pending").error


@pytest.mark.parametrize(
    ("url", "port", "tls"),
    [
        ("smtps://mail.example", 465, "at once"),
        ("smtps://mail.example:465", 465, "at once"),
        ("smtp+tls://mail.example:465", 465, "at once"),
        ("smtp://mail.example:465", 465, "at once"),
        ("smtps://mail.example:587", 587, "STARTTLS"),
        ("smtp://mail.example:25", 25, None),
    ],
)
def test_a_well_known_port_decides_how_tls_begins(settings, url, port, tls):
    for name, value in email_settings(url).items():
        setattr(settings, name, value)
    backend = EmailBackend()
    assert (backend.port, backend.use_ssl, backend.use_tls) == (port, tls == "at once", tls == "STARTTLS")


def test_a_webhook_is_sent_over_tls(site, certified):
    with receiving(site, tls=certified()) as receiver:
        site.account("alice", "10")
        one_round()
    assert [body["type"] for body in receiver.accepted] == ["wallet.topup"]


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_receiver_with_a_wrong_certificate_gets_nothing(site, certified, flaw):
    with receiving(site, tls=certified(**flaw)) as receiver:
        site.account("alice", "10")
        one_round()
    assert receiver.requests == []
    assert "CERTIFICATE_VERIFY_FAILED" in Delivery.objects.get(state="pending").error
