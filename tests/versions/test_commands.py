import json

from support import lines, run, run_json, run_jsonl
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


def query(service, folder, sql):
    return run_jsonl("query", sql, "--store", service.store, "--contracts", folder)


def test_one_view_has_both_names_also_for_rows_from_before_the_rename(tmp_path, start_service):
    before = start_service()
    run("send", "--server", before.address, stdin=lines(solve(1, 0.1)))
    before.stop()
    folder = write_solver_v2(tmp_path / "solver")
    service = start_service("--contracts", folder, "--store", before.store)
    run("send", "--server", service.address, stdin=lines(solve(1, 0.2), solve(2, 0.3)))
    sql = "SELECT version, pctSameH AS old, modalHShare AS new FROM solver_complete ORDER BY 2"
    assert query(service, folder, sql) == [
        {"version": version, "old": share, "new": share}
        for version, share in ((1, 0.1), (1, 0.2), (2, 0.3))
    ]


def test_each_column_keeps_its_unit(tmp_path, start_service):
    toml = "values = { s = {} }\n" + STEP + "rename = { s = 'ms' }\n"
    toml += 'compute = { ms = { up = "value * 1000", down = "value / 1000" } }'
    folder = write_versions(tmp_path / "mine", toml, fields(s=NUMBER), fields(ms=NUMBER))
    service = start_service("--contracts", folder)
    traffic = lines({"s": 1.5}, {"v": 2, "ms": 250})
    run("send", "--server", service.address, "--contract", "mine", stdin=traffic)
    rows = query(service, folder, "SELECT s, ms FROM mine ORDER BY line")
    assert rows == [{"s": 1.5, "ms": 1500}, {"s": 0.25, "ms": 250}]


def test_replay_hands_a_reader_what_it_missed(tmp_path, service):
    early = [solve(2, 0.9), solve(2, terminationReason="timeout")]
    run("send", "--server", service.address, stdin=lines(*early))
    folder = write_solver_v2(tmp_path / "solver", SOLVER_MIGRATION.rpartition("down =")[0])
    replay = ("quarantine", "replay", "--store", service.store, "--contracts", folder)
    done = run(*replay, "--convert-to", 1)
    assert [*map(json.loads, done.stdout.splitlines())] == [solve(1, 0.9)]
    assert "stays: not_convertible" in done.err
    assert query(service, folder, "SELECT pctSameH FROM solver_complete") == [{"pctSameH": 0.9}]
    assert len(run_jsonl("quarantine", "list", "--store", service.store)) == 1


def test_replay_takes_a_retired_version_only_when_asked(tmp_path, start_service):
    folder = write_solver_v2(tmp_path / "solver", versioned="retired = [1]")
    service = start_service("--contracts", folder)
    run("send", "--server", service.address, stdin=lines(solve(1)))
    replay = ("quarantine", "replay", "--store", service.store, "--contracts", folder)
    assert "1 still rejected" in run(*replay).out
    done = run(*replay, "--accept-retired", "--convert-to", 2)
    assert json.loads(done.out) == solve(2, elapsedMs=0)
    assert query(service, folder, "SELECT version FROM solver_complete") == [{"version": 1}]
    assert sent(service) == [(1, 1, 0)]


def sent(service):
    records = run_json("versions", "--store", service.store)["versions"]
    return [(each["version"], each["messages"], each["rejected"]) for each in records]


def test_replay_counts_a_message_under_the_version_that_it_turns_out_to_have(
    tmp_path, start_service
):
    service = start_service()
    run("send", "--server", service.address, stdin=lines(solve(2), solve(2, elapsedMs="long")))
    folder = write_solver_v2(tmp_path / "solver")
    for _ in range(2):
        run("quarantine", "replay", "--store", service.store, "--contracts", folder)
        assert sent(service) == [(2, 2, 1)]
