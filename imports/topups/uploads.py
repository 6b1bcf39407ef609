"""A top-up file in the admin: kept between its preview and its confirmation, and afterwards as the record."""

from django.core.files.uploadedfile import UploadedFile
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from common.errors import Conflict
from common.limits import MAX_BODY_BYTES
from imports.files import MEGABYTE, File, check_size
from imports.models import TopUpFile
from imports.preview import Preview, Remark
from imports.topups.preview import preview_top_ups

MAX_UPLOAD_BYTES = MAX_BODY_BYTES - MEGABYTE  # the form's other fields travel in the same body


def store(file: UploadedFile, actor: str, *, sheet: str, batch: str) -> TopUpFile:
    """A file that cannot be read at all is refused, and not kept."""
    name = str(file.name)
    check_size(name, file.size or 0, MAX_UPLOAD_BYTES)
    upload = TopUpFile(name=name, content=file.read(), sheet=sheet, batch=batch, actor=actor)
    preview_of(upload)
    upload.save()
    return upload


def preview_of(upload: TopUpFile) -> Preview:
    file = File(upload.name, bytes(upload.content))
    return preview_top_ups(file, encoding=upload.encoding, sheet=upload.sheet, batch=upload.batch)


def confirm(upload: TopUpFile, fingerprint: str, actor: str) -> tuple[int, list[Remark]]:
    """Credit what the preview with this fingerprint showed. Answers how many rows were, and those refused."""
    preview = preview_of(upload)
    if not preview.changes:
        return 0, []
    if preview.fingerprint != fingerprint:
        raise Conflict(_("Accounts or top-ups have changed since the preview. Check this new one and confirm again."))
    refused = preview.apply(actor)
    credited = len(preview.changes) - len(refused)
    TopUpFile.objects.filter(pk=upload.pk).update(confirmed_at=Now())
    return credited, refused
