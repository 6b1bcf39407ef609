"""Passwords carried over from new-api or one-api. The first sign-in replaces the hash."""

import re

from django.contrib.auth.hashers import BCryptPasswordHasher

_BCRYPT = re.compile(r"\$2[aby]\$(0[4-9]|1[0-4])\$[./A-Za-z0-9]{21}[.Oeu][./A-Za-z0-9]{31}")
_ARGON2ID = re.compile(
    r"\$argon2id\$v=19\$m=(?P<kib>[1-9]\d{2,6}),t=([1-9]|10),p=([1-9]|1[0-2])\$[+/A-Za-z0-9]{11,88}\$[+/A-Za-z0-9]{22,88}",
    re.ASCII,
)
MAX_ARGON2_KIB = 256 * 1024


def moved_password(foreign_hash: str) -> str:
    """The hash in Django's format. Blank if it is of another kind, or so costly that guesses would stall the site."""
    if _BCRYPT.fullmatch(foreign_hash):
        return f"bcrypt${foreign_hash}"
    argon2id = _ARGON2ID.fullmatch(foreign_hash)
    if argon2id and int(argon2id["kib"]) <= MAX_ARGON2_KIB:
        return f"argon2{foreign_hash}"
    return ""


class MovedPasswordHasher(BCryptPasswordHasher):
    def verify(self, password: str, encoded: str) -> bool:
        # bcrypt raises an error for a longer password, and no stored one is longer.
        return len(password.encode()) <= 72 and super().verify(password, encoded)
