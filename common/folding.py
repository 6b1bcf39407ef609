"""Text as people take it to be the same: whatever its letter case, its width and its spaces."""

import string
import unicodedata

from django.db.models import Func

_BLANKS = " \u200b\ufeff"  # NFKC makes every other space a plain one
_FOLD = str.maketrans(string.ascii_uppercase, string.ascii_lowercase, _BLANKS)


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_FOLD)


class Folded(Func):
    """`folded` in SQL, for an IdField: its collation lowers the case of ASCII letters alone."""

    template = r"lower(translate(normalize(%(expressions)s, NFKC), U&' \200B\FEFF', ''))"
