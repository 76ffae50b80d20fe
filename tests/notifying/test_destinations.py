"""The file of URLs, as people save it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ethanose.errors import EthanoseError
from ethanose.notifying.destinations import read_destinations

A, B = "ntfys://ntfy.sh/hush", "slack://hush/hush/#alerts"


@pytest.mark.parametrize(
    "text",
    [
        f"{A}\n{B}",
        f"\ufeff{A}\r\n{B}\r\n",
        f"#phones\n\n  {A}  # mine\n\t{B}\u00a0\n  # {A}2\n{A}\n",
    ],
)
def test_a_file_as_people_save_it(tmp_path, text):
    (tmp_path / "urls").write_bytes(text.encode())
    found = read_destinations(tmp_path / "urls")
    assert [each.url for each in found] == [A, B]
    assert "hush" not in repr(found)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{A}\nntfy.sh/hush".encode(), "line 2 is not an Apprise URL"),
        (f'"{A}"'.encode(), "without quotes"),
        (A.encode("utf-16"), "UTF-8"),
        ("\n".join(f"{A}{n}" for n in range(21)).encode(), "more than 20"),
        (b"#" * 200_000, "too long"),
    ],
    ids=range(5),
)
def test_a_bad_file_is_refused_without_quoting_it(tmp_path, content, cause):
    (tmp_path / "urls").write_bytes(content)
    with pytest.raises(EthanoseError, match=cause) as refusal:
        read_destinations(tmp_path / "urls")
    assert "hush" not in str(refusal.value)


@given(st.binary(max_size=200))
def test_any_bytes_give_destinations_or_a_message(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "urls"
    path.write_bytes(content)
    try:
        assert all("://" in each.url for each in read_destinations(path))
    except EthanoseError as error:
        assert str(error).startswith(str(path))
