"""Blocks and markers in a user's own contract."""

import json

import pytest

from support import lines
from wirevet.contracts.catalog import Catalog
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.model.ending import Ending
from wirevet.model.errors import ContractError

UPLOADS = """
format_version = 2
name = "uploads"
markers.BYE = { bye = true }
stream_values.files = "opened('file')"

[block.file]
schema = "file.schema.json"

[[block.file.step]]
key = "slot"
opens = "title != null"
closes = "is_last == true"
append = "piece"
set.title = "title"

[[rule]]
code = "stray_piece"
severity = "error"
when = "piece != null and title == null and block('file', slot) == null"
message = "slot {slot} is not open"

[[rule]]
code = "bad_file"
severity = "error"
at = "block_end"
block = "file"
when = "file.fault != null or not file.closed"
message = "{file.title}: {coalesce(file.fault, 'never closed')}"
"""


def load(folder, toml=UPLOADS):
    (folder / "contract.toml").write_text(toml)
    (folder / "file.schema.json").write_text(json.dumps({"items": {"type": "number"}}))
    return Catalog([folder]).choose("uploads")


def test_pieces_are_joined_by_key_parsed_and_checked(tmp_path):
    session = Session(load(tmp_path), Options())
    data = lines(
        {"slot": 1, "title": "good", "piece": "[1,"},
        {"slot": "1", "title": "mistyped", "piece": '["'},
        {"slot": 1, "piece": "2]", "is_last": True},
        {"slot": "1", "piece": 'é"]', "is_last": True},
        {"slot": 1, "piece": "3"},
        {"slot": 1, "title": "open", "piece": "[]"},
        b"BYE",
    )
    (stray,) = session.feed(data, 0)
    _, whole = session.finish(Ending(), 0)
    assert (stray.line, stray.findings[0].code) == (5, "stray_piece")
    assert [(each.line, each.message.split(": ")[:2]) for each in whole.findings] == [
        (2, ["mistyped", "/0"]),
        (6, ["open", "never closed"]),
    ]
    assert (whole.counts.accepted, whole.values) == (7, {"files": 3})


@pytest.mark.parametrize(
    ("right", "wrong", "problem"),
    [
        ('block = "file"', 'block = "fil"', "there is no block"),
        ('block = "file"', "", "go together"),
        ("set.title", "set.text", "reserved|title"),
        ("file.fault != null", "file.falt != null", "falt"),
        ("block('file'", "block('files'", "files"),
    ],
)
def test_a_mistake_is_refused_at_load(tmp_path, right, wrong, problem):
    with pytest.raises(ContractError, match=problem):
        load(tmp_path, UPLOADS.replace(right, wrong))
