import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wirevet
from support import codes, run, run_json, write_contract
from wirevet.cli.study.tables import read_table
from wirevet.contracts.catalog import Catalog
from wirevet.contracts.schema.validate import Schema
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.inputs.tables.rows import Layout, RowReader
from wirevet.inputs.tables.splitting import split_cells
from wirevet.model.ending import Ending
from wirevet.model.errors import WirevetError
from wirevet.studies.table import write_csv
from wirevet_client import Client

COLUMNS = {
    "batch_id": {"type": "string"},
    "count": {"type": "integer"},
    "weight": {"type": ["number", "null"]},
    "sealed": {"type": "boolean"},
    "made": {"type": "string", "format": "date-time"},
    "note": {"type": "string"},
}
CONTRACT = f"""
detect = "batch_id != null and count != null"
schema = "v1.schema.json"
table.layouts = [{json.dumps(list(COLUMNS))}]
[values]
"""
CLEAN = (
    "batch_id,count,weight,sealed,made,note\n"
    "0100101,18446744073709551615,1.5,true,2026-01-25T10:00:00,café\n"
    '0100102,7,,false,2026-02-03T11:30:00,"a, b"\n'
)
ROWS = [
    dict(
        zip(COLUMNS, ["0100101", 2**64 - 1, 1.5, True, "2026-01-25T10:00:00", "café"], strict=True)
    ),
    {
        "batch_id": "0100102",
        "count": 7,
        "sealed": False,
        "made": "2026-02-03T11:30:00",
        "note": "a, b",
    },
]
HEADER, FIRST, SECOND = CLEAN.splitlines(keepends=True)


@pytest.fixture
def folder():
    schema = {"type": "object", "properties": COLUMNS, "required": ["batch_id", "count"]}
    values = "".join(f"{name} = {{}}\n" for name in COLUMNS)
    return write_contract("batches", CONTRACT + values, v1=schema).resolve()


def check(data, folder, contract=None):
    return wirevet.check_stream(data, contract, contracts=folder)


def delimited(delimiter):
    return CLEAN.replace(",", delimiter).replace(f"a{delimiter} b", "a, b")


SAVED = {
    "clean": CLEAN,
    "semicolons": delimited(";"),
    "tabs": delimited("\t"),
    "decimal commas": delimited(";").replace("1.5", "1,5"),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"'),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": delimited("\t").encode("utf-16"),
    "latin-1": CLEAN.encode("latin-1"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr cr lf": CLEAN.replace("\n", "\r\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": f"Batches, week 4\n\nExported 2026,,,,,\n{CLEAN}",
    "sep line": "sep=;\n" + delimited(";"),
    "empty rows": f"{HEADER}\n{FIRST},,,,,\n{SECOND}\n\n",
    "header case": " Batch ID ,COUNT,Weight,Sealed,Made,Note\n" + FIRST + SECOND,
    "spaces": CLEAN.replace(",", " , ").replace("a ,  b", "a, b"),
    "NA and TRUE": CLEAN.replace(",,", ",NA,").replace("true", "TRUE").replace("false", "No"),
    "day first": CLEAN.replace("2026-01-25T", "25/01/2026 ").replace("2026-02-03T", "03/02/2026 "),
    "month first": CLEAN.replace("2026-01-25T", "1/25/2026 ").replace("2026-02-03T", "2/3/2026 "),
    "dotted dates": CLEAN.replace("2026-01-25T", "25.01.2026 ").replace("2026-02-03T", "3.2.2026 "),
    "month names": CLEAN.replace("2026-02-03T11:30:00", "3 Feb 2026 11:30 AM"),
    "grouped digits": CLEAN.replace(str(2**64 - 1), f'"{2**64 - 1:,}"'),
    "no header": FIRST + SECOND,
    "joined files": HEADER + FIRST + HEADER + SECOND,
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
}


@pytest.mark.parametrize("contract", [None, "batches"])
@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them_give_the_same_values(form, contract, folder):
    report = check(SAVED[form], folder, contract)
    assert report.contract == "batches"
    assert codes(report) == (["encoding_assumed"] if form == "latin-1" else [])
    assert [verdict.values for verdict in report.verdicts] == ROWS


@pytest.mark.parametrize("form", SAVED)
def test_where_the_bytes_are_cut_changes_nothing(form, folder):
    data = SAVED[form] if isinstance(SAVED[form], bytes) else SAVED[form].encode()
    stream = Session(Catalog([folder]).choose(None), Options(all_verdicts=True))
    verdicts = [v for byte in data for v in stream.feed(bytes([byte]), 0)]
    assert verdicts + stream.finish(Ending(), 0)[0] == check(data, folder).verdicts


@pytest.mark.parametrize(
    ("row", "code", "words"),
    [
        (
            "b,1,2,5,true,2026-01-25,x",
            "invalid_row",
            "7 cells but the header has 6 names; cells that hold commas",
        ),
        ("b,1,true,2026-01-25,x", "invalid_row", "5 cells but the header has 6 names"),
        ('b,1,2,true,2026-01-25,"open', "invalid_row", "quote"),
        ('b,1,"1,234",true,2026-01-25,x', "invalid_row", '"1,234" is ambiguous'),
        ("b,1,2,true,01/02/2026,x", "invalid_row", "the day or the month"),
        ("b,many,2,true,2026-01-25,x", "wrong_type", '"many"'),
        ("b,1_000,2,true,2026-01-25,x", "wrong_type", '"1_000"'),
        ("b,,2,true,2026-01-25,x", "missing_field", "count"),
        ("b,NaN,2,true,2026-01-25,x", "non_finite", "NaN"),
        ("b,1,1e999,true,2026-01-25,x", "non_finite", "Infinity"),
    ],
)
def test_a_bad_row_is_rejected_alone(row, code, words, folder):
    report = check(f"{HEADER}{row}\n{FIRST}{SECOND}", folder, "batches")
    [finding] = report.all_findings
    assert (finding.code, finding.line) == (code, 2)
    assert words in finding.message
    assert [verdict.values for verdict in report.verdicts[1:]] == ROWS


@pytest.mark.parametrize(
    ("delimiter", "earlier", "cell", "weight"),
    [
        (",", "0.5", '"1,234"', 1234),
        (",", '"0,5"', '"1,234"', 1.234),
        (",", "1", "1.234", 1.234),
        (";", "1", "1,234", 1.234),
        (";", "0,5", "1.234", 1234),
        (";", "0,5", "1.234,5", 1234.5),
        (";", "0.5", "1,234", 1234),
        (",", "1", ".858", 0.858),
        (",", "1", "\N{MINUS SIGN}1 234.5", -1234.5),
    ],
)
def test_a_table_shows_what_its_marks_mean(delimiter, earlier, cell, weight, folder):
    rows = [["batch_id", "count", "weight"], ["a", "1", earlier], ["b", "2", cell]]
    report = check("\n".join(map(delimiter.join, rows)), folder)
    assert report.verdicts[1].values["weight"] == weight


def test_a_quoted_cell_may_hold_line_breaks(folder):
    report = check(CLEAN.replace("café", '"one\n\n""two"""'), folder)
    assert [(v.line, v.values["note"]) for v in report.verdicts] == [
        (2, 'one\n\n"two"'),
        (5, "a, b"),
    ]


def test_twin_columns_that_differ_are_rejected(folder):
    report = check("batch_id,count,count\na,1,1\nb,1,2\n", folder)
    assert [verdict.status for verdict in report.verdicts] == ["accepted", "rejected"]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS pointer"),
        (b"PK\x03\x04\x14\x00", "workbook"),
        (HEADER, "a header and no rows"),
        ("a,b\n1,2\n", 'a table of ["a", "b"]'),
        ("1,2,3\n4,5,6\n", "no header, and 3 columns"),
    ],
)
def test_what_holds_no_data_is_called_what_it_is(data, words, folder):
    [finding] = check(data, folder).findings
    assert finding.code == "no_contract"
    assert words in finding.message


def test_noise_before_json_is_no_table():
    report = wirevet.check_stream('loading, wait\n1, 2\n{"hindsight_credit": 0.1}\n')
    assert [verdict.status for verdict in report.verdicts] == ["rejected", "rejected", "accepted"]


@given(st.lists(st.lists(st.text("0123456789.-", max_size=22), min_size=2, max_size=4), max_size=6))
def test_the_short_cut_for_numbers_agrees_with_the_plain_way(rows):
    shape = Schema({"properties": {"a": {"type": "integer"}, "b": {"type": "number"}}}).shape
    layout = Layout(",", ("a", "b", "undeclared"))

    def read(padding):
        frames = [(1, (",".join(row) + padding).encode()) for row in rows]
        return [parsed[2:4] for parsed in RowReader(layout, shape).parse_each(frames)]

    assert [(m, list(n)) for m, n in read("")] == [(m, list(n)) for m, n in read(" ")]


def test_check_send_and_a_whole_batch_agree(folder, start_service):
    service, data = start_service("--contracts", folder), SAVED["title"] + "short,1\n"
    checked = run_json("check", "--contracts", folder, "--strict", stdin=data.encode())
    sent = run_json("send", "--server", service.address, stdin=data.encode())
    assert checked["summary"] == {"messages": 3, "accepted": 2, "rejected": 1, "ignored": 0}
    assert (sent["summary"], sent["findings"]) == (checked["summary"], checked["findings"])
    with Client(service.address) as client:
        result = client.validate_batch(data.splitlines(), whole_stream=True)
    assert result.counts.to_dict() == checked["summary"]


def test_a_plain_schema_reads_a_table(folder):
    done = run("check", "--schema", folder / "v1.schema.json", stdin=CLEAN.encode())
    assert (done.returncode, "2 accepted" in done.out) == (0, True)


@pytest.mark.parametrize("form", sorted(SAVED.keys() - {"no header"}))
def test_a_study_reads_the_same_forms(form, tmp_path):
    data = SAVED[form]
    (tmp_path / "t.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
    table = read_table("t.csv", None)
    assert table.text("batch_id") == ["0100101", "0100102"]
    assert (table.numbers("weight"), table.booleans("sealed")) == ([1.5, None], [True, False])


def test_a_study_stops_at_a_bad_cell_or_row(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN)
    with pytest.raises(WirevetError, match=r't.csv:2: note must be a finite number; found "café"'):
        read_table("t.csv", None).numbers("note")
    (tmp_path / "t.csv").write_text(CLEAN + "a,1\n")
    with pytest.raises(WirevetError, match=r"t.csv:4: the row has 2 cells"):
        read_table("t.csv", None)


def test_written_text_is_no_formula(tmp_path):
    write_csv(tmp_path / "t.csv", ["a", "b", "c"], [["=1+1", "-1.5", -2], ["-1+1", "@x", "x=1"]])
    assert (tmp_path / "t.csv").read_text() == "a,b,c\n'=1+1,-1.5,-2\n'-1+1,'@x,x=1\n"


@given(st.lists(st.text('a ,;"\n'), min_size=1), st.data())
def test_quoted_and_bare_cells_mix_in_any_order(cells, data):
    def spelt(cell):
        is_bare = not set(cell) & set(',"\n') and data.draw(st.booleans())
        return cell if is_bare else '"' + cell.replace('"', '""') + '"'

    assert split_cells(",".join(map(spelt, cells)), ",") == [cell.strip() for cell in cells]


def test_booleans_show_that_it_is_a_table_as_numbers_do():
    result = run_json("check", stdin=b"name,is_ripe\nfig,true\nplum,FALSE\n")
    assert [each["code"] for each in result["findings"]] == ["no_contract"]
    assert "a table of" in result["findings"][0]["message"]
