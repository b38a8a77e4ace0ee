"""Compression and encodings: what happens to bytes before any format sees them."""

import gzip
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wirevet
from support import WITH_HTTP, codes, run, run_jsonl, write_contract
from wirevet.inputs.compression import PIECE_BYTES, decompressed
from wirevet.inputs.encoding import transcoded
from wirevet.model.errors import InputError

TOWNS = "town,people\nOslo,700\n" + "Москва" + ",13000\n"


def cut(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


@pytest.fixture
def towns():
    schema = {"properties": {"town": {"type": "string"}, "people": {"type": "integer"}}}
    toml = 'detect = "town != null"\nschema = "v1.schema.json"\n[values]\ntown = {}\n'
    Path("towns.csv").write_bytes(TOWNS.encode("cp1251"))
    return write_contract("contracts/towns", toml, v1=schema)


@given(st.lists(st.binary(max_size=40), min_size=1, max_size=3), st.integers(1, 50))
def test_joined_gzip_members_come_out_whole_wherever_they_are_cut(members, size):
    data = b"\0\0".join(map(gzip.compress, members))
    assert b"".join(decompressed(cut(data, size))) == b"".join(members)


@pytest.mark.parametrize("data", [b"", b"\x1f", b"\x1fa", b"plain"])
def test_what_is_not_gzip_passes_through(data):
    assert b"".join(decompressed(cut(data, 1))) == data


@pytest.mark.parametrize("size", [PIECE_BYTES, 5 * PIECE_BYTES + 1])
def test_gzip_expands_in_bounded_pieces(size):
    sizes = [len(piece) for piece in decompressed([gzip.compress(b"a" * size)])]
    assert (sum(sizes), max(sizes)) == (size, PIECE_BYTES)


@pytest.mark.parametrize(("end", "words"), [(b"", "cut short"), (b"\xff" * 9, "damaged")])
def test_broken_gzip_is_called_that(end, words):
    with pytest.raises(InputError, match=words):
        list(decompressed([gzip.compress(b"some text")[:-8] + end]))


@pytest.mark.parametrize("encoding", ["shift_jis", "utf-16-le", "utf-32", "iso2022_jp"])
def test_a_character_may_be_cut_anywhere(encoding):
    assert b"".join(transcoded(cut("a東京\n".encode(encoding), 1), encoding)).decode() == "a東京\n"


def test_a_table_that_is_not_utf8_is_read_as_windows_1252_and_says_so(towns):
    report = wirevet.check_stream(Path("towns.csv"), contracts=towns)
    [note] = report.findings
    assert (note.code, note.severity, note.line) == ("encoding_assumed", "info", 3)
    assert report and report.verdicts[1].values == {"town": "Ìîñêâà"}
    assert "--encoding" in run("check", "towns.csv", "--contracts", towns).out
    assert codes(wirevet.check_stream(TOWNS, contracts=towns)) == []


def test_a_stated_encoding_is_used_by_every_front_end(towns, start_service):
    service = start_service("--contracts", towns.resolve(), *WITH_HTTP)
    report = wirevet.check_stream(Path("towns.csv"), contracts=towns, encoding="cp1251")
    assert (report.verdicts[1].values, report.findings) == ({"town": "Москва"}, [])
    for command in (["check", "--contracts", towns], ["send", "--server", service.address]):
        records = run_jsonl(*command, "towns.csv", "--encoding", "cp1251")
        assert records[1]["values"] == {"town": "Москва"}
    reply = service.post(TOWNS.encode("cp1251"), encoding="cp1251", all_verdicts="true").json
    assert reply["verdicts"][1]["values"] == {"town": "Москва"}
    assert service.post(TOWNS.encode("cp1251"), encoding="utf-8").status == 400
    assert service.post(TOWNS.encode(), encoding="klingon").status == 400


@pytest.mark.parametrize(
    ("encoding", "words"),
    [("utf-8", "towns.csv: it is not utf-8"), ("hex", "not a known text encoding")],
)
def test_a_wrong_encoding_is_an_error_with_no_fallback(towns, encoding, words):
    done = run("check", "towns.csv", "--contracts", towns, "--encoding", encoding)
    assert done.returncode == 2 and words in done.err


@pytest.mark.parametrize("rows", ["x,1,2,3\ny,4,5,6\n", "x,red,big,3\ny,tan,low,6\n", "x,1\ny,2\n"])
def test_a_header_of_another_width_than_its_rows_is_still_the_header(rows):
    report = wirevet.check_stream("name,left,right\n" + rows)
    assert [(each.line, codes(each)) for each in report.verdicts] == [
        (2, ["invalid_row"]),
        (3, ["invalid_row"]),
    ]
    assert "cells but the header has 3 names" in report.verdicts[0].findings[0].message
    assert "no header" not in str(report.findings)
