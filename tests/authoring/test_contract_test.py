import gzip
from pathlib import Path

import pytest

from support import lines, run, write_contract
from wirevet.cli.contract.test import command
from wirevet.contracts.catalog import Catalog

JOB = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}
PLAIN = 'schema = "v1.schema.json"\n'


def rule(when, code="odd", more=""):
    return (
        f'[[rule]]\ncode = "{code}"\nseverity = "warning"\nwhen = "{when}"\nmessage = "x"\n{more}\n'
    )


def example(message, more="", key="message"):
    return f"[[example]]\nname = '''{message}'''\n{key} = '''{message}'''\n{more}\n"


def contract(toml, examples, name="jobs", **schemas):
    folder = write_contract(Path("contracts", name), toml, **(schemas or {"v1": JOB})) / "examples"
    folder.mkdir(exist_ok=True)
    if examples:
        (folder / "all.toml").write_text(examples)
    return folder


@pytest.fixture
def contract_test(capsys):
    def invoke(*arguments):
        code = command.main(list(arguments or ["contracts"]), standalone_mode=False)
        return code, "".join(capsys.readouterr())

    return invoke


def gaps(out):
    return [line.partition("reaches ")[2] for line in out.splitlines() if "reaches " in line]


def test_every_built_in_contract_passes_its_examples_and_has_no_gaps():
    done = run("contract", "test", "--fail-on", "warning")
    assert done.returncode == 0, done.out + done.err
    complete = [line.partition(":")[0] for line in done.out.splitlines() if "no gaps" in line]
    assert complete == Catalog().names


def test_a_failure_is_a_diff_of_status_and_findings(contract_test):
    contract(PLAIN, example('{"n": "1"}', 'codes = ["wrong_typo"]') + example('{"n": 1}'))
    code, out = contract_test()
    assert code == 1
    assert [line.strip().partition("  (")[0] for line in out.splitlines()] == [
        "jobs: 1 of 2 examples failed",
        'contracts/jobs/examples/all.toml: {"n": "1"}',
        '- status = "accepted"',
        '+ status = "rejected"',
        "- wrong_typo",
        "+ wrong_type at /n",
    ]


@pytest.mark.parametrize(
    ("codes", "passes"),
    [
        (["missing_field", "1: missing_field at /n"], True),
        (["missing_field"], False),
        (["missing_field"] * 3, False),
        (["missing_field", "2: missing_field"], False),
        (["missing_field", "missing_field at /m"], False),
    ],
)
def test_each_finding_needs_its_own_expectation(contract_test, codes, passes):
    contract(PLAIN, example('{}\n{"n": 1}\n{}', f"rejected = 2\ncodes = {codes}", "stream"))
    assert contract_test()[0] == (0 if passes else 1)


def test_rules_that_share_a_code_are_reached_one_by_one(contract_test):
    contract(PLAIN + rule("n == 1") + rule("n == 3"), example('{"n": 1}', 'codes = ["odd"]'))
    code, out = contract_test()
    assert (code, gaps(out)) == (0, ["rule odd, when n == 3"])
    assert contract_test("contracts", "--fail-on", "warning")[0] == 1


def test_versions_and_enum_values_are_reached_only_by_accepted_messages(contract_test):
    states = {"required": ["n"], "properties": {"all": {"items": {"enum": ["on", "off"]}}}}
    contract(
        '[versioned]\nfield = "v"\nschemas = { 1 = "v1.schema.json", 2 = "v2.schema.json" }\n',
        example('{"v": 1, "n": 1, "all": ["on"]}')
        + example('{"v": 2, "all": ["off"]}', 'status = "rejected"\ncodes = ["missing_field"]'),
        v1=states,
        v2=states,
    )
    assert gaps(contract_test()[1]) == ["version 2", 'enum value "off" at /all/0']


def test_an_inherited_rule_needs_reaching_once_in_the_family(contract_test):
    write_contract("contracts/base", "abstract = true\n" + rule("n == 1") + rule("n == 5"))
    own = 'extends = "base"\n' + PLAIN + rule("n == 2", "even")
    contract(own, example('{"n": 1}', 'codes = ["odd"]'), "a")
    contract(own, example('{"n": 2}', 'codes = ["even"]'), "b")
    for name, own_gaps in (("a", ["rule even, when n == 2"]), ("b", [])):
        out = contract_test("--contracts", "contracts", name)[1]
        assert gaps(out) == ["rule odd, when n == 5", *own_gaps]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("run.jsonl", lines({"n": 2}, {"n": 1})),
        ("run.jsonl.gz", gzip.compress(lines({"n": 2}, {"n": 1}))),
        ("run.json", b'[\n{"n": 2},\n{"n": 1}\n]'),
        ("run.csv", b"n,note\r\n2,a\r\n1,b\r\n"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_an_example_is_any_file_that_check_reads(contract_test, name, data):
    toml = PLAIN + ("[table]\n" if name.endswith("csv") else "") + rule("n == 1")
    folder = contract(toml, example(name, 'codes = ["odd"]', "file"))
    (folder / name).write_bytes(data)
    assert contract_test() == (0, "jobs: 1 example passed, no gaps\n")


def test_a_file_that_no_example_names_must_be_clean(contract_test):
    folder = contract(PLAIN, "")
    (folder / "README.md").write_text("Notes.")
    code, out = contract_test()
    assert (code, "no examples" in out) == (1, True)
    (folder / "run.jsonl").write_bytes(lines({"n": 1}))
    assert contract_test()[0] == 0
    (folder / "run.jsonl").write_bytes(lines({"n": 1}, {}))
    code, out = contract_test()
    assert (code, "+ 2: missing_field at /n" in out) == (1, True)


def test_the_projects_overrides_stay_out(contract_test):
    toml = PLAIN + "[thresholds]\nmost = 1\n" + rule("n > most")
    contract(toml, example('{"n": 2}', 'codes = ["odd"]'))
    Path("wirevet.toml").write_text('contracts = "contracts"\noverride.jobs.thresholds.most = 9')
    assert contract_test("jobs")[0] == 0


@pytest.mark.parametrize(
    ("examples", "problem"),
    [
        ("[[example", "all.toml"),
        (example("{}", "code = []"), "codes"),
        (example("{}", "stream = '{}'"), "exactly one of"),
        (example("{}", "rejected = 1"), "a message has a status"),
        (example("{}", "status = 'rejected'", "stream"), "status is for a message"),
        (example("{}", "codes = ['a at b']"), "CODE at /PATH"),
        (example("{}") * 2, "two examples have the name"),
        (example("absent.jsonl", key="file"), "cannot read"),
    ],
)
def test_a_mistake_in_an_example_is_named(contract_test, examples, problem):
    contract(PLAIN, examples)
    code, out = contract_test()
    assert (code, problem in out) == (2, True), out
