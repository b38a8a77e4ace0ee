import pytest

import wirevet
from support import write_contract
from wirevet.contracts.lint import lint

RULE = '[[rule]]\ncode = "c"\nseverity = "info"\nwhen = "true"\nmessage = "m"\n'
INDICATOR = '[[indicator]]\nname = "i"\nrepresentation = "float_0_1"\n'
VERSIONED = '[versioned]\nfield = "v"\nschemas = { 1 = "v1.schema.json" }\n'


@pytest.mark.parametrize(
    ("toml", "key", "problem"),
    [
        ("select = \n", "not valid TOML", "line 3"),
        ('selct = "true"', "selct", 'did you mean "select"?'),
        ("description = 2026-01-01", "write dates and times as strings", ""),
        (RULE + RULE.replace("when", "wen"), "rule[2].wen", 'did you mean "when"?'),
        (RULE.replace("info", "warn"), "rule[1].severity", '"error", "warning" or "info"'),
        ('[values."a/b"]\nunit = 5', "values.a/b.unit", "must be a string"),
        ('[values.a]\nformat = "%d"', "values.a.format", "is not a format"),
        ('[values.a]\nfrom = "prev.a"', "values.a", "from its own message alone"),
        ('schema = "gone.json"', "schema", 'there is no file "gone.json"'),
        ('schema = "../../v1.json"', "schema", "lies outside"),
        ('[versioned]\nfield = "v"', "versioned.schemas", "is missing"),
        (VERSIONED + "default = 2", "versioned.default", "version 2 has no schema"),
        (VERSIONED.replace("1 =", "one ="), "versioned.schemas.one", "not an allowed field name"),
        ('[[discriminator]]\nfield = "t"\nschemas = {}', "schema", "needs a schema"),
        ('extends = "solver.complet"', "extends", 'did you mean "solver.complete"?'),
        ("thresholds = { prev = 1 }", "thresholds.prev", "reserved"),
        ('thresholds = { a = 1 }\ndefine = { a = "2" }', "define.a", "in [thresholds] already"),
        ('define = { a = "1 +" }\nselect = "a"', "select", "in a: cannot read"),
        ('severity = { wrong_typ = "info" }', "severity", 'did you mean "wrong_type"?'),
        (RULE + 'at = "end"\nrejects = true', "rule c", "only a rule about one message"),
        (RULE + 'each = "rows"', "rule c: each", "NAME in ARRAY"),
        ('[pair.p]\nopens = { when = "true" }', "pair.p.closes.when", "is missing"),
        (
            '[pair.p]\nopens = { when = "a", key = "a" }\ncloses = { when = "b" }',
            "pair.p",
            "to both",
        ),
        (
            'stream_values = { s = "stream.exitcode" }',
            "stream_values.s",
            'did you mean "exit_code"?',
        ),
        ("stream_values = { s = \"opened('p')\" }", "stream_values.s", "not a known pair"),
        (INDICATOR, "indicator i", "value is missing"),
        (INDICATOR + 'value = "1"', "indicator i: value", "does not depend on any message"),
        (INDICATOR + 'value = "x"', "indicator i: value", "as in last(x)"),
        (INDICATOR + 'value = "mean(x, y)"', "indicator i: value", "filter with where="),
        (INDICATOR + 'value = "mean(x, were=y)"', "indicator i: value", 'did you mean "where"?'),
        (
            INDICATOR + "value = \"count(of='stream')\"",
            "indicator i: value",
            'did you mean "streams"?',
        ),
    ],
)
def test_a_mistake_names_its_file_and_key(error, toml, key, problem):
    found = error(toml, v1={})
    assert found.startswith(key)
    assert problem in found


@pytest.mark.parametrize(
    ("file", "content", "problem"),
    [
        ("contract.toml", b'format_version = 3\nnew = "x"', "needs a newer wirevet"),
        ("contract.toml", b"\xff", "not valid TOML"),
        ("contract.toml", "name = 'a'".encode("utf-16"), "line 1 is not UTF-8; save the file as"),
        ("contract.toml", "\n# café".encode("cp1252"), "line 2 is not UTF-8"),
        ("contract.toml", "name =\xa0'a'".encode(), "column 7.*no-break space"),
        ("contract.toml", "name = “a”".encode(), "left double quotation mark"),
        ("contract.toml", rb'schema = "C:\Users\v1.json"', "write a backslash twice"),
        ("contract.toml", rb'schema = "..\schemas\v1.json"', "write a backslash twice"),
        ("v1.schema.json", b"{", "not valid JSON"),
        ("v1.schema.json", b"", "the file is empty"),
        ("v1.schema.json", b'{"type": "array",\n}', "comma"),
        ("v1.schema.json", b"// orders\n{}", 'line 1 column 1.*found "/"'),
        ("v1.schema.json", b'{"maximum": Infinity}', "Infinity is not JSON"),
        ("v1.schema.json", b"[]", "a schema is an object or a boolean"),
    ],
)
def test_an_unreadable_file(tmp_path, file, content, problem):
    folder = write_contract(tmp_path / "mine", 'schema = "v1.schema.json"', v1={})
    (folder / file).write_bytes(content)
    with pytest.raises(wirevet.ContractError, match=f"{file}: .*{problem}"):
        wirevet.Contract.load("mine", contracts=folder)


def test_files_saved_on_windows_load(tmp_path):
    folder = write_contract(tmp_path / "mine", 'schema = "v1.schema.json"', v1={"type": "array"})
    for path in folder.iterdir():
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert wirevet.Contract.load("mine", contracts=folder).check({}).status == "rejected"


def test_contracts_cannot_extend_each_other(tmp_path):
    write_contract(tmp_path / "a", 'extends = "b"')
    write_contract(tmp_path / "b", 'extends = "a"')
    with pytest.raises(wirevet.ContractError, match="in a circle"):
        wirevet.Contract.load("a", contracts=tmp_path)


def test_lint_notes_what_a_contract_lacks_or_never_uses(own):
    assert lint(own("thresholds = { spare = 1 }")._compiled) == [
        "spare is never used",
        "there is no detect, so the contract applies only when asked for by name",
        "there is no schema, so any JSON is accepted",
    ]


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (True, []),
        ({"markdownDescription": "", "oneOf": [{}], "discriminator": {"propertyName": "a"}}, []),
        ({"discriminator": {"propertyName": "a"}}, ['/: "discriminator" checks nothing']),
        ({"title": "t", "x-mine": 1, "properties": {"requierd": {"default": {"any": 1}}}}, []),
        ({"$schema": "http://json-schema.org/draft-04/schema#", "$defs": 5}, []),
        ({"const": "b", "x-retired": {"a": "b"}}, []),
        (
            {"items": {"requierd": []}},
            ['/items: "requierd" checks nothing; did you mean "required"?'],
        ),
        (
            {"required": ["a"], "additionalProperties": False},
            ['/: "a" is required but not allowed'],
        ),
        ({"x-retired": []}, ["/: x-retired must map each retired value to its successor"]),
        (
            {"enum": ["a"], "x-retired": {"a": "b"}},
            [
                '/: "a" is retired but still allowed',
                '/: "b", the successor of "a", is not in the enum',
            ],
        ),
    ],
)
def test_lint_reads_the_schemas(own, schema, expected):
    contract = own('detect = "true"\nschema = "v1.schema.json"', v1=schema)
    assert lint(contract._compiled) == [f"version 1 schema: {each}" for each in expected]
