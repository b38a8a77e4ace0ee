from pathlib import Path

from support import run, run_json, write_contract
from wirevet.contracts.loading.bundled import bundled

SCHEMA = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}


def test_list_has_the_built_in_contracts_and_the_users():
    write_contract("mine/count", "description = 'Counts.'\nschema = 'v1.schema.json'", v1=SCHEMA)
    names = [each["name"] for each in run_json("contract", "list", "--contracts", "mine")]
    assert {"count", "solver.complete", "llm.mind-gemini", "telemetry.reward"} <= set(names)
    assert "llm.common" not in names
    assert "Counts." in run("contract", "list", "--contracts", "mine").out


def test_show_gives_fields_rules_and_indicators():
    out = run("contract", "show", "solver.complete").out
    for shown in (
        "nodesExpanded*",
        '"goal_found"',
        "max_same_h",
        "constant_heuristic",
        "search_success",
    ):
        assert shown in out
    assert run("contract", "show", "nothing").returncode == 2


def test_show_explains_the_codes_that_a_contract_can_give():
    codes = run_json("contract", "show", "llm.codex")["codes"]
    assert codes["rate_limited"] == "The provider limited a request."
    assert "tool_loop" in codes and "sdk_incompatible" not in codes
    assert codes["rate_limited"] in run("contract", "show", "llm.codex").out


def test_the_built_in_contracts_lint_clean():
    assert run("contract", "lint", "--fail-on", "warning").returncode == 0


def test_lint_reports_every_broken_contract_and_fails_on_warnings_if_asked():
    rule = "[[rule]]\ncode = 'big'\nseverity = 'info'\nmessage = ''\nwhen = "
    write_contract("mine/vague", "schema = 'v1.schema.json'", v1=SCHEMA)
    assert run("contract", "lint", "mine").returncode == 0
    assert run("contract", "lint", "mine", "--fail-on", "warning").returncode == 1
    for name in ("one", "two"):
        write_contract(f"mine/{name}", f"schema = 'v1.schema.json'\n{rule}'m > 1'", v1=SCHEMA)
    done = run("contract", "lint", "mine")
    assert (done.returncode, done.err.count("contract.toml: rule big")) == (2, 2)


def test_lint_finds_tests_that_can_never_hold():
    schema = {"properties": {"door": {"enum": ["open", "shut"]}, "kind": {"type": "string"}}}
    rule = "[[rule]]\ncode = 'ajar'\nseverity = 'info'\nmessage = ''\npath = '/dor'\nwhen = "
    toml = f"schema = 'v1.schema.json'\ndetect = 'knd == 1'\n{rule}\"prev.door == 'opne'\""
    out = run("contract", "lint", write_contract("oven", toml, v1=schema)).out
    for typo in ('"knd"; did you mean "kind"', 'door is never "opne"', 'the path "/dor"'):
        assert typo in out


def test_a_misnamed_contract_file_is_not_skipped():
    write_contract("mine/good", "")
    (write_contract("mine/bad", "") / "contract.toml").rename("mine/bad/contracts.toml")
    assert "name it contract.toml" in run("contract", "list", "--contracts", "mine").err


def test_a_named_folder_wins_over_a_configured_copy():
    write_contract("contracts/jobs", "")
    write_contract("copy/jobs", "[thresholds]\nunused = 1")
    Path("wirevet.toml").write_text('contracts = "contracts"')
    assert "unused is never used" in run("contract", "lint", "copy").out


def test_an_abstract_contract_is_called_that():
    assert "is abstract" in run("contract", "show", "llm.common").err


def test_a_contract_named_alone_keeps_the_files_of_its_contracts_folder():
    write_contract("mine/count", "schema = 'v1.schema.json'", v1=SCHEMA)
    write_contract("mine/sum", "schema = 'v1.schema.json'", v1={"$ref": "../count/v1.schema.json"})
    assert run("contract", "lint", "mine/sum", "--contracts", "mine").returncode == 0
    assert run("contract", "lint", "mine/sum").returncode != 0
    assert run("contract", "lint", bundled("schemas") / "llm.anthropic").returncode == 0
