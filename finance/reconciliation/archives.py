"""Providers and suppliers hand out their tables as they are, in gzip, or several to a ZIP."""

import gzip
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple

from django.utils.translation import gettext as _

from common.errors import Invalid, TooLarge
from imports import files

MAX_FILES = 1200  # a year of Alipay's daily bills, each a ZIP of two files
MAX_DEPTH = 3  # a month's ZIP of daily ZIPs, or of gzip files, takes two
_NAME_IS_UTF_8 = 0x800
_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError, UnicodeError)


class Source(NamedTuple):
    """A file that can be read more than once."""

    name: str
    open: Callable[[], IO[bytes]]

    @classmethod
    def at(cls, path: Path, name: str = "") -> "Source":
        return cls(name or path.name, partial(files.opened, path))

    @classmethod
    def of(cls, name: str, content: bytes) -> "Source":
        return cls(name, files.File(name, content).stream)

    def start(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)


@contextmanager
def unpacked(source: Source, most_bytes: int) -> Iterator[list[Source]]:
    """The files in an archive, kept on disk meanwhile. Any other file is its own only part."""
    with TemporaryDirectory(prefix="zhangfang-") as folder:
        try:
            parts = list(_Unpacker(source.name, Path(folder), most_bytes).parts(source, MAX_DEPTH))
        except _DAMAGE:
            raise Invalid(
                _("%s is damaged or has a password. Download it again, or unpack it.") % source.name
            ) from None
        yield parts


class _Unpacker:
    def __init__(self, name: str, folder: Path, most_bytes: int) -> None:
        self._name, self._folder, self._most_bytes = name, folder, most_bytes
        self._bytes = self._files = 0

    def parts(self, source: Source, depth: int) -> Iterator[Source]:
        with ExitStack() as stack:
            members = _members(source, stack) if depth else None
            if members is None:
                yield source
            for member in members or ():
                yield from self.parts(self._on_disk(member), depth - 1)

    def _on_disk(self, member: Source) -> Source:
        self._files += 1
        if self._files > MAX_FILES:
            raise TooLarge(_("%s holds too many files. Split it.") % self._name)
        path = self._folder / str(self._files)
        with member.open() as packed, path.open("wb") as copy:
            while piece := packed.read(files.MEGABYTE):
                self._bytes += copy.write(piece)
                files.check_size(_("Unpacked, %s") % self._name, self._bytes, self._most_bytes)
        return Source.at(path, member.name)


def _members(source: Source, stack: ExitStack) -> list[Source] | None:
    """None if it is no archive."""
    signature = source.start(4)
    if signature.startswith(b"\x1f\x8b"):
        packed = stack.enter_context(source.open())
        return [Source(source.name.removesuffix(".gz"), partial(gzip.open, packed))]  # type: ignore[arg-type]
    if signature != b"PK\x03\x04":
        return None
    archive = zipfile.ZipFile(stack.enter_context(source.open()))
    if "xl/workbook.xml" in archive.namelist():
        return None
    named = ((_name_of(member), member) for member in archive.infolist() if not member.is_dir())
    # A Mac adds hidden files to every ZIP that it makes.
    visible = (Source(name, partial(archive.open, member)) for name, member in named if not name.startswith("."))
    return sorted(islice(visible, MAX_FILES + 1), key=lambda member: member.name)


def _name_of(member: zipfile.ZipInfo) -> str:
    """A name that is not marked as UTF-8 is in GBK, as Alipay and Chinese Windows write it."""
    name = member.filename
    if not member.flag_bits & _NAME_IS_UTF_8:
        name = name.encode("cp437", "replace").decode("gb18030", "replace")
    return PurePosixPath(name).name
