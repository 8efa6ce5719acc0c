import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnloom.errors import InputError
from turnloom.files.json_stream import MAX_NESTING, _Utf8, json_items


@given(st.text('[{"\\a', max_size=200), st.integers(1, 9), st.booleans())
def test_only_real_nesting_counts_wherever_a_read_ends(text, size, too_deep):
    document = text
    for _ in range(MAX_NESTING + too_deep):
        document = [text[:3], document]
    stream = _Utf8(io.StringIO(json.dumps(document)), Path("a.json"))
    try:
        while stream.read(size):
            pass
    except InputError:
        assert too_deep
    else:
        assert not too_deep


def test_deep_nesting_late_in_a_file_is_refused(tmp_path):
    (tmp_path / "a.json").write_text('{"rows": [' + "1," * 100_000 + "[1," * 100_000)
    with pytest.raises(InputError, match="nests deeper"):
        list(json_items(tmp_path / "a.json", "rows.item"))
