"""Whatever the traffic, its starter lints clean, accepts it, and notices a lost field."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from support import lines
from wirevet import _api
from wirevet.authoring.infer import profile as infer_profile
from wirevet.authoring.infer import survey as infer_survey
from wirevet.authoring.infer.starter import starter
from wirevet.contracts import lint
from wirevet.contracts.catalog import Catalog
from wirevet.contracts.schema.lint import schema_typos
from wirevet.engine.options import Options
from wirevet.text.pointers import pointer

OPTIONS = _api._Setup(Options(all_verdicts=True))
UNSHRUNK = [Phase.generate]  # shrinking takes minutes, since each step compiles a contract
ODD_KEYS = (
    "type kind subtype status v version root true True null field fields class not prev in $ref "
    "$id $schema properties required a.b a/b ~ * 0 007 2026-01-01 {x} it's \" \\ é 😀 \x7f \0"
)
keys = st.sampled_from([*ODD_KEYS.split(), "", " ", "a\nb", "k" * 200]) | st.text(max_size=3)
labels = st.sampled_from(["a", "b", "a b", "a_b", "a/b", "A.b"])
scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(0, 3),
    st.integers(),
    st.floats(),
    st.sampled_from([float("nan"), 0.0, 2**70]),
    labels,
    st.text(max_size=4),
)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=6,
)
objects = st.dictionaries(keys, values, max_size=4)
tagged = st.builds(
    lambda rest, marks: rest | marks,
    objects,
    st.fixed_dictionaries(
        {"type": labels, "v": st.integers(0, 2)}, optional={"subtype": labels, "x": values}
    ),
)
traffic = st.one_of(
    st.lists(each, min_size=1, max_size=10)
    for each in (objects, tagged, tagged | values, objects | values)
)


def assert_sound(messages):
    data = lines(*messages)
    survey = infer_survey.Survey()
    survey.read("traffic", [data], 1 << 20)
    if not survey.messages:
        return None
    with tempfile.TemporaryDirectory() as folder:
        for name, text in starter(survey, "mine").files.items():
            Path(folder, name).write_text(text, "utf-8")
        catalog = Catalog([Path(folder)])
        assert lint.lint(catalog["mine"]) == []
    choices = [catalog.choose("mine")]
    if any(each.kinds["object"] for each in survey.groups.values()):
        choices.append(catalog.choose(None))
    for choice in choices:
        report = _api._check_stream(data, choice, OPTIONS)
        assert (report.contract, report.counts.accepted) == ("mine", survey.messages)
        assert len(report.all_findings) == survey.skipped
    return choices[0]


@pytest.fixture
def one_validator(monkeypatch):
    """Compiling checks a schema against its metaschema. The slow second opinion is for one test."""
    monkeypatch.setattr(lint, "lint_schema", schema_typos)


@settings(max_examples=40, phases=UNSHRUNK)
@given(traffic)
def test_a_starter_lints_clean_and_accepts_its_input(messages):
    assert_sound(messages)


@pytest.mark.usefixtures("one_validator")
@settings(max_examples=30, phases=UNSHRUNK)
@given(traffic)
def test_that_holds_when_every_memory_limit_is_reached(messages):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(infer_profile, "MAX_KEYS", 3)
        patch.setattr(infer_survey, "_MAX_GROUPS", 4)
        patch.setattr(infer_survey, "_MAX_PLACES", 25)
        patch.setattr(infer_survey, "_SIZE_CHECK_INTERVAL_BYTES", 1)
        assert_sound(messages)


@pytest.mark.usefixtures("one_validator")
@settings(max_examples=25, phases=UNSHRUNK)
@given(
    st.lists(objects, min_size=1, max_size=6) | st.lists(tagged, min_size=1, max_size=6),
    st.sampled_from(["seconds", "root", "class", "a.b", "it's", "é", "$ref", ""]),
    st.sampled_from([1.5, float("nan"), "text", True, [1], {"a": 1}]),
)
def test_dropping_or_retyping_a_steady_field_is_rejected_by_name(messages, key, value):
    messages = [each | {key: value} for each in messages]
    choice = assert_sound(messages)
    dropped = {name: each for name, each in messages[0].items() if name != key}
    retyped = dropped | {key: 7 if value == "text" else "seven"}
    for message, code in ((dropped, "missing_field"), (retyped, "wrong_type")):
        verdict = _api._check(message, choice, OPTIONS)
        assert verdict.status == "rejected"
        assert (code, pointer([key])) in [(each.code, each.path) for each in verdict.findings]
