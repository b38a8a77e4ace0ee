import pytest

import wirevet
from support import run
from versions_support import converted, fields, selector_for, solve, verdict_of, write_solver_v2


def findings(verdict):
    return [(each.code, each.severity, each.message) for each in verdict.findings]


@pytest.mark.parametrize("day", ["2001-03-01", "2999-03-01"])
def test_a_deprecated_version_is_accepted_whatever_the_date(tmp_path, day):
    solver = selector_for(write_solver_v2(tmp_path, versioned=f'deprecated = {{ 1 = "{day}" }}'))
    text = f"version 1 is deprecated, and is to be retired on {day}; send version 2"
    for message in (solve(1), solve(1, searchHealthVersion=1.0), without_version(solve(1))):
        verdict = verdict_of(solver, message)
        assert verdict
        assert findings(verdict) == [("deprecated_version", "warning", text)]
    assert verdict_of(solver, solve(2)).findings == []
    assert "deprecated" not in str(verdict_of(solver, {"type": "complete", "solved": False}))


def without_version(message):
    del message["metrics"]["searchHealth"]["searchHealthVersion"]
    return message


def test_an_inherited_version_can_be_retired_and_still_be_served(tmp_path):
    both = "deprecated = { 1 = 2027-03-01 }\nretired = [1]"
    solver = selector_for(write_solver_v2(tmp_path, versioned=both))
    verdict = verdict_of(solver, solve(1))
    assert (verdict.status, verdict.version) == ("rejected", 1)
    text = "version 1 is retired; send version 2"
    assert findings(verdict) == [("retired_version", "error", text)]
    assert findings(verdict_of(solver, without_version(solve(1))))[0][2] == (
        f"there is no searchHealthVersion, so this is version 1; {text}"
    )
    assert converted(solver, solve(2), 1) == solve(1)


@pytest.mark.parametrize(
    ("versioned", "format_version", "problem"),
    [
        ("retired = [1, 2]", 2, "it leaves no version to accept"),
        ("retired = [11]", 2, "there is no version 11"),
        ('deprecated = { 3 = "2027-03-01" }', 2, "version 3 has no schema"),
        ('deprecated = { 1 = "March" }', 2, '"March" is not a date'),
        ("retired = [1]", 1, "this key needs format_version = 2"),
    ],
)
def test_a_mistake_is_named_at_load(versions, versioned, format_version, problem):
    with pytest.raises(wirevet.ContractError, match=problem):
        versions("", fields(), fields(), versioned=f", {versioned}", format_version=format_version)


def test_a_message_with_the_fields_of_another_version_is_told_so(tmp_path):
    solver = selector_for(write_solver_v2(tmp_path))

    def told(message):
        return [text for *_, text in findings(verdict_of(solver, message)) if "fields of" in text]

    hint = "is missing; these are the fields of version {}, but searchHealthVersion does not say so"
    assert told(without_version(solve(2))) == [f"pctSameH {hint.format(2)}"]
    assert told(solve(1, searchHealthVersion=2)) == [f"modalHShare {hint.format(1)}"]
    dropped = solve(2)
    del dropped["metrics"]["searchHealth"]["elapsedMs"]
    assert told(dropped) == []


def test_the_gate_does_not_pass_for_want_of_a_server(tmp_path):
    done = run("contract", "diff", write_solver_v2(tmp_path), "--within", "1d")
    assert done.returncode == 2 and "--within goes with --server" in done.err
