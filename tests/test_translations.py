import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import polib
import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["root_packages"]
CATALOGUES = sorted(path for package in PACKAGES for path in (ROOT / package).rglob("*.po"))


def translations(catalogue):
    return {(entry.msgctxt, entry.msgid): entry.msgstr or entry.msgstr_plural for entry in catalogue}


@pytest.mark.parametrize("path", CATALOGUES, ids=lambda path: str(path.parents[3].relative_to(ROOT)))
def test_a_catalogue_is_fully_translated_and_compiled(path):
    catalogue = polib.pofile(path)
    assert [entry.msgid for entry in catalogue if not entry.translated()] == []
    assert translations(polib.mofile(path.with_suffix(".mo"))) == translations(catalogue)


@pytest.mark.skipif(not shutil.which("xgettext"), reason="GNU gettext is not on PATH")
def test_every_message_in_the_source_is_in_a_catalogue(tmp_path):
    for package in PACKAGES:
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("locale", "__pycache__"))
    (tmp_path / "locale").mkdir()
    unconfigured = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    subprocess.run(
        [sys.executable, "-m", "django", "makemessages", "-l", "zh_Hans"], cwd=tmp_path, env=unconfigured, check=True
    )
    used = translations(polib.pofile(next(tmp_path.rglob("*.po"))))
    known = {key for path in CATALOGUES for key in translations(polib.pofile(path))}
    assert len(used) > 500 and used.keys() - known == set()
