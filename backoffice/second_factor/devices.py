"""A login's authenticator and its recovery codes. django-otp checks the codes, and doubles a wait after each miss."""

import math
import secrets
import unicodedata
from textwrap import wrap

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django_otp.plugins.otp_totp.models import TOTPDevice

from accounts.tokens import hashed
from backoffice.models import RecoveryCode
from common.errors import Conflict, Invalid, Throttled
from ledger import events

RECOVERY_CODES = 10
FEW_RECOVERY_CODES = 3
RECOVERY_CODE_LENGTH = 16  # nearly 80 bits, so that a plain hash of one cannot be searched
RECOVERY_ALPHABET = "23456789abcdefghjkmnpqrstuvwxyz"  # none that can be read as another


def device_of(user: User) -> TOTPDevice | None:
    return TOTPDevice.objects.filter(user=user).first()


@transaction.atomic
def enrol(user: User, key: str, typed: str, replacing: TOTPDevice | None) -> tuple[TOTPDevice, list[str]]:
    """Keep `key`, if `typed` shows that an app has it. Answers the device and its recovery codes."""
    if _locked_device_of(user) != replacing:
        raise Conflict(_("The second factor was changed in another window. Reload this page."))
    device = TOTPDevice.objects.create(user=user, name="authenticator", key=key)
    if not device.verify_token(_tidied(typed)):
        raise Invalid(_("This code is wrong. Check that your phone's clock is right, and try the next one."), "code")
    if replacing:
        replacing.delete()
    _log("staff.second_factor_set", user)
    return device, _issue_recovery_codes(device)


def verify(user: User, typed: str) -> TOTPDevice:
    """Use up a code from the app, or a recovery code. Call it outside any transaction, so that a miss is kept."""
    code = _tidied(typed)
    with transaction.atomic():
        device = _existing_device_of(user)
        _refuse_while_throttled(device)
        if _use_recovery_code(device, code) or device.verify_token(code):
            _log("staff.second_factor_passed", user)
            return device
        _log("staff.second_factor_failed", user)
    raise Invalid(_("This code is wrong, or has been used already."), "code")


@transaction.atomic
def renew_recovery_codes(user: User) -> list[str]:
    device = _existing_device_of(user)
    _log("staff.recovery_codes_renewed", user)
    return _issue_recovery_codes(device)


def recovery_codes_left(device: TOTPDevice) -> int:
    return RecoveryCode.objects.filter(device=device).count()


@transaction.atomic
def remove(user: User, actor: str) -> bool:
    """False if there was none."""
    device = _locked_device_of(user)
    if device is None:
        return False
    device.delete()
    events.log("staff.second_factor_removed", actor, detail={"name": user})
    return True


def _locked_device_of(user: User) -> TOTPDevice | None:
    """The lock is on the login, which is there even while it has no device."""
    return device_of(User.objects.select_for_update(no_key=True).get(pk=user.pk))


def _existing_device_of(user: User) -> TOTPDevice:
    if device := _locked_device_of(user):
        return device
    raise Conflict(_("The second factor was changed in another window. Reload this page."))


def _refuse_while_throttled(device: TOTPDevice) -> None:
    is_allowed, cause = device.verify_is_allowed()
    if not is_allowed:
        seconds = math.ceil((cause["locked_until"] - timezone.now()).total_seconds())
        raise Throttled(_("Too many wrong codes. Try again in %d s.") % max(seconds, 1))


def _use_recovery_code(device: TOTPDevice, code: str) -> bool:
    used, _by_model = RecoveryCode.objects.filter(device=device, digest=hashed(code)).delete()
    if used:
        device.throttle_reset()
        _log("staff.recovery_code_used", device.user)
    return bool(used)


def _issue_recovery_codes(device: TOTPDevice) -> list[str]:
    codes = [_new_recovery_code() for _code in range(RECOVERY_CODES)]
    RecoveryCode.objects.filter(device=device).delete()
    RecoveryCode.objects.bulk_create(RecoveryCode(device=device, digest=hashed(code)) for code in codes)
    return ["-".join(wrap(code, 4)) for code in codes]


def _new_recovery_code() -> str:
    return "".join(secrets.choice(RECOVERY_ALPHABET) for _letter in range(RECOVERY_CODE_LENGTH))


def _tidied(typed: str) -> str:
    """Apps show a code with a space in it, and a Chinese keyboard may type it in full width."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", typed))).lower()


def _log(type: str, user: User) -> None:
    events.log(type, user.get_username())
