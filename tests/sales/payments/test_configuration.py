import sys

import pytest
from cryptography.hazmat.primitives.serialization import PrivateFormat
from django.core.checks import run_checks

from sales.payments import providers
from sales.payments.checks import check_configuration
from tests.sales.payments.fakes import private_pem, public_pem
from tests.sales.payments.shop import paid


def errors():
    return [found.msg for found in check_configuration() if found.is_serious()]


def test_without_credentials_every_provider_is_off():
    assert (providers.enabled(), check_configuration()) == ({}, [])


def test_each_missing_credential_is_named(fake, monkeypatch):
    assert errors() == []
    for name in fake.environment():
        if not name.endswith("GATEWAY"):
            with monkeypatch.context() as without:
                without.setenv(name, " ")
                [error] = errors()
                assert error.startswith(f"Set {name} too")


def test_the_check_runs_at_start_up(monkeypatch):
    monkeypatch.setenv("ZHANGFANG_EPAY_PID", "1001")
    assert "payments.E001" in [found.id for found in run_checks()]


@pytest.mark.parametrize(("module", "package"), [("alipay", "python-alipay-sdk"), ("wechatpayv3", "wechatpayv3")])
def test_a_missing_extra_is_answered_with_the_command_that_installs_it(fakes, monkeypatch, module, package):
    monkeypatch.setitem(sys.modules, module, None)
    [error] = errors()
    assert error.endswith(f"{sys.executable} -m pip install {package}")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ALIPAY_PRIVATE_KEY", "not-a-key"),
        ("ALIPAY_PRIVATE_KEY", lambda: public_pem("merchant")),
        ("ALIPAY_PUBLIC_KEY", lambda: public_pem("merchant")),
        ("ALIPAY_PRIVATE_KEY_FILE", lambda: private_pem("merchant")),
        ("WECHATPAY_PRIVATE_KEY", "not-a-key"),
        ("WECHATPAY_PUBLIC_KEY", "not-a-key"),
        ("WECHATPAY_APIV3_KEY", "too-short"),
        ("EPAY_URL", "http://pay.example"),
        ("EPAY_URL", "pay.example"),
        ("EPAY_TYPES", "alipay;wxpay"),
        ("ALIPAY_MOBILE", "perhaps"),
        ("EPAY_CONFIRM", "perhaps"),
        ("TOPUP_MIN", "0.001"),
        ("TOPUP_MIN", "60000"),
        ("TOPUP_MAX", "plenty"),
    ],
)
def test_a_wrong_setting_is_named_but_not_repeated(fakes, monkeypatch, name, value):
    value = value() if callable(value) else value
    monkeypatch.setenv(f"ZHANGFANG_{name}", value)
    [error] = errors()
    assert error.startswith(f"ZHANGFANG_{name} ") and value[:60] not in error


def test_a_public_address_without_tls_is_warned_of(fakes, settings):
    assert [found.id for found in check_configuration()] == ["payments.W001"]
    settings.PUBLIC_URL = "https://wallet.example"
    assert check_configuration() == []


@pytest.mark.parametrize(
    ("name", "form"), [("alipay", PrivateFormat.TraditionalOpenSSL), ("wechatpay", PrivateFormat.PKCS8)]
)
def test_keys_can_come_from_pem_files(shop, fakes, monkeypatch, tmp_path, name, form):
    for key, pem in {"PRIVATE_KEY": private_pem("merchant", form), "PUBLIC_KEY": public_pem(name)}.items():
        (tmp_path / key).write_text(pem, newline="\r\n")
        monkeypatch.delenv(f"ZHANGFANG_{name.upper()}_{key}")
        monkeypatch.setenv(f"ZHANGFANG_{name.upper()}_{key}_FILE", str(tmp_path / key))
    assert fakes[name].deliver(paid(fakes[name]))
    assert shop.balance("alice") == 10


def test_alipay_is_given_beijing_time_wherever_the_site_is(shop, fakes, settings):
    settings.TIME_ZONE = "America/Los_Angeles"
    assert fakes["alipay"].deliver(paid(fakes["alipay"]))
