"""How a code is written, and how it is read back from what people type."""

import secrets
import unicodedata
from textwrap import wrap

from accounts import tokens

ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # Crockford's base 32
LENGTH, GROUP_LENGTH = 20, 5  # 100 bits
_LOOKALIKES = str.maketrans("OIL", "011")


def new_code() -> str:
    return "-".join(wrap("".join(secrets.choice(ALPHABET) for _ in range(LENGTH)), GROUP_LENGTH))


def normalise(typed: str) -> str:
    """Letter case, character width, spaces and punctuation make no difference."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", typed))).upper().translate(_LOOKALIKES)


def digest(typed: str) -> str:
    return tokens.hashed(normalise(typed))
