"""A file in the admin: kept between its preview and its confirmation, and afterwards as the record."""

from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from common.errors import Conflict, Invalid
from common.limits import MAX_BODY_BYTES
from imports.files import MEGABYTE, File, check_size, unpacked
from imports.litellm.preview import preview_litellm
from imports.models import PriceFile, TopUpFile
from imports.new_api.old_site import OldSite
from imports.new_api.preview import preview_new_api
from imports.preview import Preview, Remark
from imports.topups.preview import preview_top_ups

MAX_UPLOAD_BYTES = MAX_BODY_BYTES - MEGABYTE  # the form's other fields travel in the same body

Upload = TopUpFile | PriceFile


def store(kind: type[Upload], file: UploadedFile, actor: str, **choices: Any) -> Upload:
    """A file that cannot be read at all is refused, and not kept."""
    name = str(file.name)
    check_size(name, file.size or 0, MAX_UPLOAD_BYTES)
    upload = kind(name=name, content=file.read(), actor=actor, **choices)
    preview_of(upload)
    upload.save()
    return upload


def preview_of(upload: Upload) -> Preview:
    file = File(upload.name, bytes(upload.content))
    if isinstance(upload, TopUpFile):
        return preview_top_ups(file, encoding=upload.encoding, sheet=upload.sheet, batch=upload.batch)
    return _preview_of_prices(upload, unpacked(file))


def confirm(upload: Upload, fingerprint: str, actor: str) -> tuple[int, list[Remark]]:
    """Make the changes that the preview with this fingerprint showed. Answers how many were made, and those refused."""
    preview = preview_of(upload)
    if not preview.changes:
        return 0, []
    if preview.fingerprint != fingerprint:
        raise Conflict(_("Something has changed since the preview. Check this new one and confirm again."))
    refused = preview.apply(actor)
    type(upload).objects.filter(pk=upload.pk).update(confirmed_at=Now())
    return len(preview.changes) - len(refused), refused


def _preview_of_prices(upload: PriceFile, file: File) -> Preview:
    rate = upload.rate and upload.rate.normalize()
    if rate == 0:
        raise Invalid(_("An exchange rate must be above zero."), "rate")
    if upload.source == "new-api":
        if not rate:
            raise Invalid(_("Say what one of the old site's dollars is worth in yuan."), "rate")
        if upload.patterns or upload.drop_prefix:
            field = "patterns" if upload.patterns else "drop_prefix"
            raise Invalid(_("All of new-api's models are taken, under their own names. Leave this blank."), field)
        return preview_new_api(OldSite(rate), pricing=file, overwrite=upload.overwrite)
    if not (patterns := upload.patterns.replace(",", " ").replace("，", " ").split()):
        raise Invalid(_("Name the models to take, such as gpt-5* claude-*."), "patterns")
    return preview_litellm(
        file,
        patterns,
        drop_prefix=upload.drop_prefix,
        usd_cny=rate,
        zero_is_free=upload.zero_is_free,
        overwrite=upload.overwrite,
    )
