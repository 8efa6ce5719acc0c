import gzip
import io
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from tests.corpora.samples import write, write_zip
from turnloom.errors import InputError
from turnloom.files import archives, json_stream, parquet, pictures, tables
from turnloom.files.json_stream import json_items, json_records
from turnloom.files.text import read_json

SMALL = 200_000


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    for module in (json_stream, tables, parquet):
        monkeypatch.setattr(module, "MAX_LINE_CHARACTERS", SMALL)
    monkeypatch.setattr(archives, "_ANY_EXPANSION_BYTES", SMALL)
    monkeypatch.setattr(json_stream, "MAX_RECORD_VALUES", SMALL // 4)


@pytest.mark.parametrize(
    "value", ['"' + "x" * 2 * SMALL + '"', "[" + "1," * (SMALL // 2) + "1]", "1" * 2 * SMALL], ids=len
)
def test_an_outsize_record_is_refused(tmp_path, value):
    (path,) = write(tmp_path, {"a.json": f'[{{"a": 1}}, {{"a": {value}}}]'})
    with pytest.raises(InputError, match="the record near byte"):
        list(json_records(path))


def test_many_records_are_not_one_record(tmp_path):
    (path,) = write(tmp_path, {"a.json": {"ids": [1] * SMALL, "rows": [{"a": "x," * 40_000}] * 9}})
    assert len(list(json_items(path, "rows.item"))) == 9


def test_an_outsize_row_is_refused_at_its_first_line(tmp_path):
    (path,) = write(tmp_path, {"a.csv": 'a,b\n1,2\n3,"' + "x\n" * SMALL})
    with pytest.raises(InputError, match="line 3: the row is longer"):
        list(tables.table_rows(path, ["a"]))
    pq.write_table(pa.table({"a": ["x" * 2 * SMALL]}), path)
    with pytest.raises(InputError, match="has a row of over"):
        parquet.parquet_columns(path)


def test_archives_that_expand_too_far_are_refused(tmp_path):
    content = b"[" + b" " * 10 * SMALL + b"]"
    for path in (
        *write(tmp_path, {"a.gz": gzip.compress(content)}),
        write_zip(tmp_path / "a.zip", {"a": content}),
    ):
        with pytest.raises(InputError, match="expands to over 200 times"):
            read_json(path)
    with pytest.raises(InputError, match="other than deflate"):
        read_json(write_zip(tmp_path / "b.zip", {"a": "[]"}, zipfile.ZIP_BZIP2))


def test_an_outsize_zip_index_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_INDEX_BYTES", 1000)
    with pytest.raises(InputError, match="lists its files in over"):
        archives.members(write_zip(tmp_path / "a.zip", {f"{n}.txt": "" for n in range(100)}))


def test_outsize_pictures_and_postscript_are_refused(tmp_path, monkeypatch):
    write(tmp_path, {"1.png": 1})
    monkeypatch.setattr(pictures, "MAX_PIXELS", 100)
    with pytest.raises(InputError, match="over 100 pixels"):
        pictures.load_picture(tmp_path / "1.png")
    monkeypatch.setattr(pictures, "MAX_PICTURE_BYTES", 100)
    with pytest.raises(InputError, match="Scale it down"):
        pictures.picture_bytes(tmp_path / "1.png")
    Image.new("RGB", (2, 2)).save(buffer := io.BytesIO(), "EPS")
    with pytest.raises(InputError, match="not a picture"):
        pictures.decode_picture(buffer.getvalue(), "a.jpg")


def test_a_json_document_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(InputError, match="over 1 GiB"):
        read_json(tmp_path / "huge.json")
