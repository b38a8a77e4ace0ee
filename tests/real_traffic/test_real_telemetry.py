import json

from support import figures, run, run_json


def test_reward_indicators_equal_a_plain_count(traffic):
    path = traffic / "tele/events-generated-2026-06-21.jsonl"
    payloads = [json.loads(line)["data"] or {} for line in path.read_text().splitlines()]
    steps = [each["reward_components"] for each in payloads if each.get("reward_components")]
    credits = [step["hindsight_credit"] for step in steps]

    result = run_json("check", path)
    assert result["summary"]["rejected"] == 0
    assert figures(result["health"]) == {
        "hindsight_credit": (credits[-1], "green"),
        "hindsight_credit_rate": (sum(map(bool, credits)) / len(credits), "green"),
        "reward_conformance": (1, "green"),
    }


def test_logs_from_before_reward_telemetry_are_no_success(traffic):
    done = run("check", *traffic.glob("tele/events-captured-*.jsonl"))
    assert done.returncode == 1
    assert "no_contract" in done.out
    assert "Health: UNKNOWN" in done.out
