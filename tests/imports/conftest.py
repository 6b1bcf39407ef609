import pytest

from tests.imports.running import run


@pytest.fixture
def credit(site, tmp_path):
    site.account("alice"), site.account("bob")

    def credit(content, *options):
        (tmp_path / "sheet").write_bytes(content.encode() if isinstance(content, str) else content)
        return run("import_topups", tmp_path / "sheet", "--yes", *options)

    return credit
