from pathlib import Path

import pytest

from wirevet.model.errors import WirevetError
from wirevet.server.refusals import RefusedError
from wirevet.server.tokens import Tokens


def may_write(grant, source):
    try:
        grant.require_write(source)
    except RefusedError:
        return False
    return True


@pytest.mark.parametrize(
    ("rights", "source", "allowed"),
    [
        ("write", "any\nthing", True),
        ("read", "default", False),
        ("write:solver-*,trainer", "solver-7", True),
        ("write:solver-*,trainer", "trainer", True),
        ("write:solver-*,trainer", "trainer2", False),
        ("write:solver-*,trainer", "trainer\n", False),
        ("write:solver-*,trainer", "my-solver-7", False),
        ("write:a.b", "axb", False),
        ("write:a write:b", "b", True),
    ],
)
def test_a_right_to_write_names_whole_sources(rights, source, allowed):
    assert may_write(Tokens(None, f"t {rights}").grant("t"), source) is allowed


def test_the_file_and_the_variable_add_up():
    Path("tokens").write_bytes(b"\xef\xbb\xbf# staff\r\n\r\na#1 read  # the dashboard\r\n")
    tokens = Tokens(Path("tokens"), "b write; c read write;")
    assert [tokens.grant(each).reads for each in ("a#1", "b", "c")] == [True, False, True]
    for wrong in (None, "", "a", "A#1", "read", "\udcff"):
        with pytest.raises(RefusedError):
            tokens.grant(wrong)


@pytest.mark.parametrize(
    "entries",
    ["s3cret", "read s3cret", "s3cret raed", "s3cret write:", "s3cret read;s3cret write", " ; "],
)
def test_a_mistake_is_refused_without_quoting_it(entries):
    with pytest.raises(WirevetError, match="WIREVET_TOKENS") as refusal:
        Tokens(None, entries)
    assert "s3cret" not in str(refusal.value)
