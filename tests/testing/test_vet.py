import gzip
from pathlib import Path

import pytest

import wirevet
from support import lines
from wirevet._settings import Settings
from wirevet.testing import Vet
from wirevet.testing._project import PytestProject

GOOD, SLOW, BAD, PING = {"id": "a"}, {"id": "b", "seconds": 61}, {"id": 1}, {"kind": "ping"}


@pytest.fixture
def vet(jobs):
    return Vet(PytestProject(Settings(), (jobs,)))


@pytest.mark.parametrize(
    ("assertion", "subject", "options", "complaint"),
    [
        ("conforms", GOOD, {}, None),
        ("conforms", SLOW, {}, None),
        ("conforms", SLOW, {"codes": "slow"}, None),
        ("conforms", SLOW, {"codes": []}, "other findings"),
        ("conforms", SLOW, {"fail_on": "warning"}, "it took 61 s"),
        ("conforms", BAD, {"codes": "wrong_type"}, "is rejected: id"),
        ("conforms", PING, {}, "is ignored"),
        ("conforms", b'{"id": ', {}, "is rejected"),
        ("conforms", {"id": object()}, {}, "is rejected: not JSON"),
        ("rejects", BAD, {}, None),
        ("rejects", BAD, {"codes": ["wrong_type at /id"]}, None),
        ("rejects", BAD, {"codes": "missing_field"}, "other findings"),
        ("rejects", SLOW, {"codes": "slow"}, "is accepted, not rejected"),
        ("stream_conforms", [GOOD, PING, SLOW], {"codes": "3: slow"}, None),
        ("stream_conforms", [GOOD, GOOD], {}, "line 2: a came before"),
        ("stream_conforms", lines(GOOD, BAD), {}, "1 of 2 messages rejected: line 2: id"),
        ("stream_conforms", [], {}, "no message"),
        ("stream_conforms", [PING], {}, "other traffic"),
        ("stream_rejects", [GOOD, GOOD], {"codes": "2: repeat"}, None),
        ("stream_rejects", [GOOD, BAD], {"codes": "1: wrong_type"}, "other findings"),
        ("stream_rejects", [GOOD, SLOW], {}, "conforms, and is not rejected"),
        ("stream_rejects", [], {}, "was not checked at all"),
    ],
)
def test_what_each_assertion_lets_pass(vet, assertion, subject, options, complaint):
    if complaint is None:
        assert getattr(vet, assertion)(subject, "jobs", **options).contract == "jobs"
    else:
        with pytest.raises(AssertionError) as failure:
            getattr(vet, assertion)(subject, "jobs", **options)
        assert complaint in str(failure.value).splitlines()[0]


def test_each_fault_stands_under_its_field_and_secrets_stay_hidden(vet):
    message = {"id": "a", "api_key": "hunter2", "seconds": "1", "steps": [{"name": "x"}, {}]}
    with pytest.raises(AssertionError) as failure:
        vet.conforms(message, "jobs")
    assert "hunter2" not in str(failure.value)
    assert [line.partition(": ")[0] for line in str(failure.value).splitlines()[2:]] == [
        "  {",
        '    "id"',
        '    "api_key"',
        '+   "seconds"',
        "?   ^ error wrong_type",
        '    "steps"',
        '      [0] {"name"',
        "      [1] {",
        '-       "name"',
        "?       ^ error missing_field",
        "      }",
        "    ]",
        "  }",
    ]


def test_a_failure_shows_the_message_however_the_stream_came(vet):
    Path("run.gz").write_bytes(gzip.compress(lines(GOOD, BAD)))
    Path("run").write_bytes(lines(GOOD, BAD))
    with Path("run").open() as opened:
        for stream in (iter([GOOD, BAD]), Path("run.gz"), opened):
            with pytest.raises(AssertionError, match=r'line 2, rejected:\n  \{\n\+   "id": 1\n'):
                vet.stream_conforms(stream, "jobs")


def test_a_long_failure_is_folded(vet):
    with pytest.raises(AssertionError, match="and 995 more messages") as failure:
        vet.stream_conforms([BAD | dict.fromkeys(map(str, range(50)))] * 1000, "jobs")
    assert len(str(failure.value).splitlines()) < 100


def test_a_contract_object_needs_no_project(vet):
    assert (
        vet.rejects(1, wirevet.Contract.from_schema({"type": "string"}), codes="wrong_type")
        is not None
    )


def test_a_project_that_names_no_contracts_is_told_how_to():
    with pytest.raises(wirevet.WirevetError, match=r"contracts = .* in wirevet\.toml"):
        Vet(PytestProject(Settings(), ())).conforms(GOOD, "jobs")


@pytest.mark.parametrize(
    ("assertion", "subject", "advice"),
    [
        ("stream_rejects", "out/bad run.jsonl", "pass Path"),
        ("rejects", "bad.json", "pass Path"),
        ("rejects", Path("bad.json"), "is a stream"),
        ("rejects", iter([GOOD]), "is a stream"),
    ],
)
def test_a_slip_in_the_test_is_no_rejection(vet, assertion, subject, advice):
    with pytest.raises(TypeError, match=advice):
        getattr(vet, assertion)(subject, "jobs")
