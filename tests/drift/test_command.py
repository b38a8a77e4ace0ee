import gzip
from pathlib import Path
from random import Random

from drift_support import solves
from support import lines, run, run_json


def test_two_logs_as_text_and_json():
    Path("old.jsonl").write_bytes(lines(*solves(Random(1), 50)))
    Path("new.gz").write_bytes(gzip.compress(lines(*solves(Random(2), 50, cost=...))))
    done = run("drift", "old.jsonl", "new.gz")
    assert (done.returncode, done.out.splitlines()) == (
        1,
        [
            'field_removed  /cost: in 0% of 50, was in 100% of 50, where type is "complete"',
            "1 change between 50 and 50 accepted messages of solver.complete",
        ],
    )
    same = run("drift", "old.jsonl", "-", "--format", "json", stdin=lines(*solves(Random(3), 50)))
    assert same.returncode == 0 and '"changes": []' in same.out


def test_tables_of_no_contract_in_another_encoding():
    Path("old.csv").write_text("вес,рост,ок\n" + "1,2,true\n" * 30, "cp1251")
    Path("new.csv").write_text("вес,ок\n" + "900,true\n" * 30, "cp1251")
    changes = run_json("drift", "old.csv", "new.csv", "--encoding", "cp1251")["changes"]
    assert [(each["kind"], each["path"]) for each in changes] == [
        ("field_removed", "/рост"),
        ("shift", "/вес"),
    ]


def test_nothing_to_compare_is_an_error():
    Path("old.jsonl").write_bytes(lines(*solves(Random(1), 5)))
    Path("empty").touch()
    done = run("drift", "old.jsonl", "empty")
    assert done.returncode == 2 and "empty has no message to compare" in done.err


def test_messages_that_cannot_be_read_are_not_left_out_in_silence():
    Path("old").write_bytes(lines(*solves(Random(1), 5)))
    Path("new").write_bytes(lines(*solves(Random(1), 5)) + b'{"goal": "caf\xe9"}\n')
    done = run("drift", "old", "new")
    assert done.err == "wirevet: warning: new: 1 unreadable message left out\n"
