import json

from support import lines, run
from versions_support import (
    NUMBER,
    SOLVER_MIGRATION,
    STEP,
    fields,
    solve,
    write_solver_v2,
    write_versions,
)


def convert(folder, to, stdin, *options):
    done = run("convert", "--to", to, "--contracts", folder, *options, stdin=stdin)
    return done.returncode, [*map(json.loads, done.stdout.splitlines())], done.err


def test_convert_is_a_quiet_filter(tmp_path):
    folder = write_solver_v2(tmp_path / "solver")
    mixed = lines({"type": "search_start"}, solve(1), solve(2))
    assert convert(folder, 1, mixed) == (0, [{"type": "search_start"}, solve(1), solve(1)], "")


def test_convert_says_what_it_left_out(tmp_path):
    folder = write_solver_v2(tmp_path / "solver", SOLVER_MIGRATION.rpartition("down =")[0])
    messages = lines(solve(2, terminationReason="timeout"), solve(2), solve(2, hMin="0"))
    code, written, err = convert(folder, 1, messages)
    assert (code, written) == (1, [solve(1)])
    assert "<stdin>:1: error not_convertible at /metrics/searchHealth/terminationReason" in err
    assert "<stdin>:3: error wrong_type" in err
    assert err.endswith("wirevet: left out 2 messages\n")


def test_convert_fails_on_a_version_or_traffic_that_it_does_not_know(tmp_path):
    folder = write_solver_v2(tmp_path / "solver")
    for options in ((), ("--contract", "solver.complete")):
        code, written, err = convert(folder, 3, lines(solve(1)), *options)
        assert (code, written, "version 3" in err) == (2, [], True)
    code, written, err = convert(folder, 2, lines({"what": 1}))
    assert (code, written, "no_contract" in err) == (1, [], True)


def test_an_archive_of_a_retired_version_can_be_brought_up(tmp_path):
    folder = write_solver_v2(tmp_path / "solver", versioned="retired = [1]")
    assert convert(folder, 2, lines(solve(1)))[:2] == (1, [])
    assert convert(folder, 2, lines(solve(1)), "--accept-retired") == (
        0,
        [solve(2, elapsedMs=0)],
        "",
    )


def test_rows_of_a_table_become_json(tmp_path):
    toml = STEP + "rename = { a = 'b' }"
    folder = write_versions(tmp_path / "m", toml, fields(a=NUMBER, c=NUMBER), fields(b=NUMBER))
    code, written, _ = convert(folder, 2, b"a;c\r\n1,5;2\r\n", "--contract", "mine")
    assert (code, written) == (0, [{"b": 1.5, "c": 2, "v": 2}])
