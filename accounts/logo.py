"""The site's logo. It is kept in the database, so that every server and every backup has it."""

import hashlib
import re

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import Logo
from common.errors import Invalid
from ledger import events

MAX_LOGO_BYTES = 512 * 1024

# Pictures made of pixels alone: an SVG can hold a script.
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}


@transaction.atomic
def set_logo(content: bytes, actor: str) -> None:
    if len(content) > MAX_LOGO_BYTES:
        raise Invalid(_("A logo can be at most %d KB.") % (MAX_LOGO_BYTES // 1024), "logo")
    media_type = next((name for name, start in _SIGNATURES.items() if re.match(start, content, re.DOTALL)), None)
    if media_type is None:
        raise Invalid(_("A logo must be a PNG, JPEG, WebP or GIF picture."), "logo")
    picture = {"content": content, "media_type": media_type, "version": hashlib.sha256(content).hexdigest()[:16]}
    Logo.objects.update_or_create(pk=1, defaults=picture)
    events.log("site.logo_changed", actor)


@transaction.atomic
def remove_logo(actor: str) -> None:
    if Logo.objects.all().delete()[0]:
        events.log("site.logo_changed", actor)


def logo_version() -> str | None:
    return Logo.objects.values_list("version", flat=True).first()
