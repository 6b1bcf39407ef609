import io

import pytest

from imports.files import as_text


@pytest.mark.parametrize(
    ("name", "codec"),
    [(name, "utf-8") for name in ("josé", "éèêàçù", "ÉÈÀ ñøå", "张三")]
    + [("张三", codec) for codec in ("gbk", "utf-8-sig", "utf-16")]
    + [("alice", "utf-16-le")],
)
def test_a_short_table_is_read_as_it_was_written(name, codec):
    text = f"account,amount\r\n{name},10\r\n"
    assert as_text("table.csv", io.BytesIO(text.encode(codec))).read() == text
