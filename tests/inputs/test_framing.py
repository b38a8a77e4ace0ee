import codecs
import json
import sys
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wirevet
from support import codes
from wirevet.contracts.selector import ContractSelector
from wirevet.inputs.base import ReadOptions
from wirevet.inputs.json import documents, framing
from wirevet.inputs.json.framing import Framer
from wirevet.inputs.json.parsing import parse_each
from wirevet.inputs.reader import Reader
from wirevet_client.verdicts import Finding

A, B, C = {"a": 1}, {"b": [2, {"x": 'é😀"\\ ]},{'}]}, {"c": {}}
GOOD_LINES = b"".join(json.dumps(each).encode() + b"\n" for each in (A, B, C))


def frames(pieces, limit=1 << 24, **options):
    framer = Reader(ReadOptions(ContractSelector(None), limit, format="json", **options))
    return [frame for piece in pieces for frame in framer.feed(piece)] + framer.finish()


def read(data, limit=1 << 24, **options):
    """Each line number with its message, or with the code of why there is none."""
    whole = frames([data], limit, **options)
    assert frames(pieces_of(data, 1), limit, **options) == whole
    return [
        (line, message.code if type(message) is Finding else message)
        for line, _, message, *_ in parse_each(whole)
    ]


def pieces_of(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


def indented(value):
    return json.dumps(value, indent=2, ensure_ascii=False).encode()


def test_blank_lines_are_no_messages_but_keep_their_numbers():
    assert read(b'\n \r\n{"a":1}\r\n\n\t\n{"c":{}}') == [(3, A), (6, C)]


@pytest.mark.parametrize("data", [b"", b" \n\n", b"[]", b"[\n]\n", codecs.BOM_UTF8])
def test_input_without_messages(data):
    assert read(data) == []


def test_an_element_has_the_line_on_which_it_starts():
    assert read(indented([A, C, A])) == [(2, A), (5, C), (8, A)]
    assert read(json.dumps([A, B]).encode()) == [(1, A), (1, B)]


def test_documents_may_follow_each_other():
    data = indented(A) + b"\n" + indented(C) + indented([A]) + b'\n{"a":1}\n'
    assert read(data) == [(1, A), (4, C), (7, A), (11, A)]


def test_leading_space_of_any_length_leaves_the_layout_alone():
    assert read(b" " * 5000 + b"\n" + b" " * 5000 + indented(A)) == [(2, A)]


@pytest.mark.parametrize(
    "text",
    [
        '{"items": [\n{"a": 1},\n{"a": 1}\n]}',
        '{"items": [\n{"a": 1}\n]}',
        '{"a":\n{"b":\n{"c": 1}\n}\n}',
        '{ "a": 1\n, "b": 2\n}',
        '{\n"a": NaN,\n"b": "\\ud800"\n}',
        json.dumps({"a": [A, C]}, indent=0),
    ],
)
def test_a_document_is_one_message_however_it_is_laid_out(text):
    [(line, raw)] = frames([text.encode()])
    assert (line, raw) == (1, text.encode())


@pytest.mark.parametrize("data", [indented([A, B]), json.dumps([A, B]).encode()])
def test_without_splitting_an_array_is_one_message(data):
    assert read(data, split_arrays=False) == [(1, [A, B])]


@pytest.mark.parametrize(
    "noise",
    [
        b"[INFO] starting",
        b"[2026-01-01 10:00] ready",
        b"[{main] starting",
        b"Loaded credentials.",
        b'{"a":',
        b'{"a":[',
        b'{"a":[1,',
        b'{"a":"cut',
        b'{"a":1,',
        b'[{"a":',
        b'[{"a":1},',
        b"{",
        b"[",
        b"1}]}",
        b"\xff\x00",
        b'{"a":\n{"b":',
        b'{"a":[\n{"b":[\n{"c":',
    ],
)
def test_a_bad_opening_does_not_swallow_its_neighbours(noise):
    bad = noise.count(b"\n") + 1
    found = read(noise + b"\n" + GOOD_LINES)
    assert found[bad:] == [(bad + 1, A), (bad + 2, B), (bad + 3, C)]
    assert {code for _, code in found[:bad]} <= {"invalid_json", "truncated_json"}


@pytest.mark.parametrize("noise", [b"Loaded credentials.", b"[INFO] ready", b"```json"])
def test_text_around_documents_leaves_them_whole(noise):
    found = read(b"\n".join([noise, indented(A), noise, indented([C]), noise]))
    assert found[1::2] == [(2, A), (7, C)]
    assert found[::2] == [(1, "invalid_json"), (5, "invalid_json"), (11, "invalid_json")]


def test_a_file_of_other_values_is_read_line_by_line():
    assert read(b"7\n" * 150 + b"[{}]") == [*((n, 7) for n in range(1, 151)), (151, [{}])]


def test_no_prefix_of_a_first_line_swallows_the_second():
    line = json.dumps(B).encode()
    for end in range(1, len(line)):
        assert read(line[:end] + b'\n{"a":1}\n') == [(1, "truncated_json"), (2, A)]


@pytest.mark.parametrize("last", [b'"b": 2', b'"b": 2,', b'"b": "cut', b'"b": 2 \n'])
def test_a_cut_document_does_not_swallow_the_next(last):
    found = read(b'{\n  "a": 1,\n  ' + last + b"\n" + indented(A) + b"\n" + indented(C))
    assert [message for _, message in found] == ["truncated_json", A, C]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b'[{"a":1},{"b":,},{"a":1}]', [A, "invalid_json", A]),
        (b'[{"a":1},,{"a":1}]', [A, "invalid_json", A]),
        (b'[{"a":1},]', [A, "invalid_json"]),
        (b'[{"a":1}{"a":1} {"a":1}]', [A, "invalid_json", A, A]),
        (b'[{"a":1},{"a":1}', [A, A, "truncated_json"]),
        (b'[{"a":1},{"a":', [A, "truncated_json"]),
        (b'[\n  {"a":1,\n  {"a":1},\n  {"c":{}}\n]', ["truncated_json", A, C]),
        (b'[\n  {"a":"x},\n  {"a":1}\n]', ["truncated_json", A]),
        (b'[{"a":1}, 7, null]', [A, 7, None]),
    ],
)
def test_a_slip_in_an_array_costs_one_message(data, expected):
    assert [message for _, message in read(data)] == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_names_the_encoding(encoding):
    text = "\ufeff" + json.dumps(B, ensure_ascii=False) + '\r\n{"a":1}\r\n'
    assert read(text.encode(encoding)) == [(1, B), (2, A)]


def test_bad_utf16_costs_only_its_line():
    data = '\ufeff{"a":"\ud800"}\n{"a":1}\n{"a":"é'.encode("utf-16-le", "surrogatepass")[:-1]
    assert read(data) == [(1, "invalid_json"), (2, A), (3, "truncated_json")]


def test_joined_files_may_each_bring_a_mark():
    assert read((codecs.BOM_UTF8 + b'{"a":1}\n') * 2) == [(1, A), (2, A)]


def test_the_size_limit_is_inclusive():
    assert read(b'{"a":1}\n{"a":11}\n{"a":1}', 7) == [(1, A), (2, "too_large"), (3, A)]
    assert read(b'[{"a":1},{"a":11},{"a":1}]', 7) == [(1, A), (1, "too_large"), (1, A)]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b'{"a":"', b'"}\n{"a":1}\n'),
        (b'[{"a":"', b'"},{"a":1}]'),
        (b'{\n "a": 1,\n "b": 2,\n "c": "', b'"\n}\n{"a":1}\n'),
    ],
)
def test_an_oversized_message_is_skipped_without_being_held(before, after):
    pieces = [before, *[b"x" * 50_000] * 100, after]
    tracemalloc.start()
    try:
        (_, finding), (_, raw) = frames(pieces, 100_000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert finding.message.startswith("the message has 5,000,0")
    assert raw == b'{"a":1}'
    assert peak < 1_000_000


@pytest.fixture
def looks(monkeypatch):
    """The size of the held bytes at each attempt to tell their layout."""
    sizes, layout = [], Framer._layout

    def counting(self, *, ended):
        sizes.append(len(self._head))
        return layout(self, ended=ended)

    monkeypatch.setattr(Framer, "_layout", counting)
    return sizes


def test_a_long_first_line_is_not_read_again_for_every_piece(looks):
    line = b'{"a":"' + b"x" * 11_000_000 + b'","b":'
    found = frames(pieces_of(line, 4000) + [b" \n"] * 500 + [b"1}"])
    assert len(found) == 1
    assert sum(looks) < 3 * len(line)


def test_many_documents_in_one_piece_do_not_each_copy_the_rest(looks):
    found = frames([(indented(B) + b"\n") * 5000])
    assert len(found) == 5000
    assert max(looks) < 3 * framing._PIECE


def test_a_long_element_is_scanned_once(monkeypatch):
    scanned, skip = [], documents.DocumentScanner._skip

    def counting(self, pattern):
        start = self._position
        scanned.append(skip(self, pattern) - start)
        return self._position

    monkeypatch.setattr(documents.DocumentScanner, "_skip", counting)
    data = b'[{"a":"' + b"x" * 11_000_000 + b'"}]'
    assert frames(pieces_of(data, 4000)) == [(1, data[1:-1])]
    assert sum(scanned) <= len(data)


VALUES = st.recursive(
    st.none() | st.integers() | st.text('a"\\\n[]{},:é😀', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab{"), inner),
    max_leaves=6,
)
MESSAGES = st.lists(st.dictionaries(st.sampled_from("xyz"), VALUES, min_size=1), max_size=4)
LAYOUTS = {
    "lines": lambda all_: "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in all_),
    "array": json.dumps,
    "flush array": lambda all_: json.dumps(all_, indent=0),
    "indented array": lambda all_: json.dumps(all_, indent="\t", ensure_ascii=False),
    "documents": lambda all_: "\n".join(json.dumps(each, indent=2) for each in all_),
    "flush documents": lambda all_: "".join(json.dumps(each, indent=0) for each in all_),
}
ENCODINGS = [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")]


@st.composite
def files(draw):
    messages, (mark, encoding) = draw(MESSAGES), draw(st.sampled_from(ENCODINGS))
    text = LAYOUTS[draw(st.sampled_from(list(LAYOUTS)))](messages)
    text = text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))
    return messages, (mark + text).encode(encoding)


@given(files())
def test_every_layout_gives_the_same_messages(file):
    messages, data = file
    assert [message for _, message in read(data)] == messages


SCRAPS = [*(bytes([c]) for c in b'{}[],:"\\\n \r1\xff'), b'{"a":1}', b"\n{", b"\n  ", b" " * 70]


@st.composite
def damaged_files(draw):
    data = draw(files())[1]
    start = draw(st.integers(0, len(data)))
    scraps = b"".join(draw(st.lists(st.sampled_from(SCRAPS), max_size=12)))
    return data[:start] + scraps + data[start + draw(st.sampled_from([0, 1, 5, sys.maxsize])) :]


@settings(max_examples=300)
@given(damaged_files(), st.sampled_from([1, 6, 30, 90, 1 << 24]), st.booleans(), st.integers(1, 9))
def test_frames_do_not_depend_on_where_the_bytes_are_cut(data, limit, split_arrays, size):
    whole = frames([data], limit, split_arrays=split_arrays)
    assert frames(pieces_of(data, size), limit, split_arrays=split_arrays) == whole
    assert [line for line, _ in whole] == sorted(line for line, _ in whole)


def test_verdicts_carry_the_lines_of_the_file():
    report = wirevet.Contract.from_schema({"required": ["a"]}).check_stream(
        b"boot\n\n" + GOOD_LINES
    )
    assert [(each.line, codes(each)) for each in report.verdicts] == [
        (1, ["invalid_json"]),
        (3, []),
        (4, ["missing_field"]),
        (5, ["missing_field"]),
    ]
