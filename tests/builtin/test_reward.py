import pytest

import wirevet
from support import codes, figures


def event(kind="ANALYTICS_SNAPSHOT", **data):
    return {
        "event_type": kind,
        "timestamp": "2026-03-01T08:00:00+00:00",
        "severity": "info",
        "data": data,
    }


def step(credit, **more):
    return event(kind="ANALYTICS_SNAPSHOT") | {
        "data": {
            "kind": "last_action",
            "hindsight_credit": None,
            "reward_components": {"hindsight_credit": credit, **more},
        }
    }


def summary(credit, count, delay):
    totals = {"hindsight_credit": credit or 0.0, "scaffold_count": count or 0}
    data = {"hindsight_credit": credit, "scaffold_count": count, "avg_scaffold_delay": delay}
    return event() | {"data": {"kind": "reward_summary", "summary": totals, **data}}


def flat(credit, **more):
    return {"hindsight_credit": credit, **more}


@pytest.mark.parametrize("shape", [step, flat, lambda credit: summary(credit, 1, 2.0)])
@pytest.mark.parametrize(
    ("credit", "status", "found"),
    [
        (0.2, "accepted", []),
        (0.21, "accepted", ["significant_credit"]),
        (-0.01, "rejected", ["out_of_range"]),
        (float("nan"), "rejected", ["non_finite"]),
        (True, "rejected", ["wrong_type"]),
    ],
)
def test_credit_in_every_shape(shape, credit, status, found):
    verdict = wirevet.check(shape(credit))
    assert (verdict.contract, verdict.status) == ("telemetry.reward", status)
    assert sorted(set(codes(verdict))) == found
    assert verdict.values.get("hindsight_credit") == (credit if verdict else None)


def test_scaffold_fields():
    assert codes(wirevet.check(flat(0.1, scaffold_count=1.5))) == ["wrong_type"]
    assert codes(wirevet.check(flat(0.1, avg_scaffold_delay=-1))) == ["out_of_range"]
    notes = wirevet.check(flat(0.1, scaffold_count=4, avg_scaffold_delay=15.5))
    assert codes(notes) == ["dense_scaffolding", "long_scaffold_delay"]


def test_nan_outside_the_contracts_fields_is_fine():
    assert wirevet.check(step(0.1, growth_ratio=float("nan"))).status == "accepted"
    assert wirevet.check(event("PPO_UPDATE_COMPLETED", skew=float("nan"))).status == "ignored"


def test_a_missing_credit_is_never_zero():
    empty = event() | {"data": {"kind": "last_action", "reward_components": None}}
    verdict = wirevet.check(empty)
    assert (verdict.status, codes(verdict), verdict.values) == ("accepted", ["section_absent"], {})
    assert figures(wirevet.check_stream([empty]).health)["hindsight_credit"] == (None, "unknown")
    empty["data"]["reward_components"] = {"hindsightCredit": 0.1}
    assert "did you mean" in wirevet.check(empty).findings[0].message


def test_summaries_are_not_counted():
    report = wirevet.check_stream(
        [step(0.0), step(0.06), step(0.0), step(0.0), summary(0.06, 1, 2.0)]
    )
    assert figures(report.health)["hindsight_credit"] == (0.0, "green")
    assert figures(report.health)["hindsight_credit_rate"] == (0.25, "green")


@pytest.mark.parametrize(
    ("messages", "shown"),
    [
        ([flat(0.12, scaffold_count=2, avg_scaffold_delay=3.5)], "Hind: +0.120 (2x, 3.5e)"),
        ([flat(0.12, scaffold_count=2)], "Hind: +0.120 (2x)"),
        ([flat(0.12, scaffold_count=2), flat(0.12)], "Hind: +0.120"),
        ([step(0.12, num_fossilized_seeds=7)], "Hind: +0.120"),
        ([step(0.12), summary(0.12, 2, 3.5)], "Hind: +0.120 (2x, 3.5e)"),
        ([step(0.12), step(0.0), summary(0.12, 2, 3.5)], "Hind: +0.000"),
    ],
)
def test_the_banner_shows_scaffolds_only_when_they_belong_to_the_credit(messages, shown):
    indicator = wirevet.check_stream(messages).health["indicators"]["hindsight_credit"]
    assert (indicator["display"], indicator["color"]) == (shown, "blue")
