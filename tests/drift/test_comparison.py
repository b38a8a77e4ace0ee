import json
import math
from random import Random

import pytest

from drift_support import catalog, drift, events, found, solves
from support import lines, solve
from wirevet.engine.input_profile import InputProfile
from wirevet.health.drift.statistics import Share, chance_of_rise
from wirevet.model.profile import MAX_ENTRIES, Field

HEALTH = "/metrics/searchHealth"
KEY = "sk-" + "abcdefghij" * 3


def profile(messages):
    return InputProfile(catalog().choose(None), [lines(*messages)], 1 << 24).of(["ignored"])


@pytest.mark.parametrize(
    ("change", "expected", "is_loss"),
    [
        ({"domain": ...}, ("field_removed", "/domain"), True),
        ({"metrics": {}}, ("field_removed", HEALTH), True),
        ({"cost": "3"}, ("type_changed", "/cost"), True),
        ({"cost": None}, ("type_changed", "/cost"), True),
        ({"cost": [3]}, ("type_changed", "/cost"), True),
        ({"extra": {"a": 1}}, ("field_added", "/extra"), False),
        ({"domain": "grid"}, ("value_added", "/domain"), False),
        ({"nodes": 500_000}, ("shift", f"{HEALTH}/nodesExpanded"), False),
    ],
)
@pytest.mark.parametrize("count", [20, 500])
def test_each_kind_of_change(change, expected, is_loss, count):
    changes = drift(solves(Random(1), count), solves(Random(2), count, **change)).changes
    assert (found(changes), changes[0].loss) == ([expected], is_loss)


def test_a_change_says_how_much_and_where():
    (shift,) = drift([solve(nodesExpanded=50)] * 30, [solve(nodesExpanded=500_000)] * 40).changes
    assert shift.message == 'median about 500,000 in 40, was 50 in 30, where type is "complete"'
    renamed = {"type": "complete", "metrics": {"search_health": {}}}
    lost, added = drift([solve()] * 1000, [renamed] * 999 + [solve()]).changes
    assert lost.message.startswith('in 0.1% of 1,000, was in 100% of 1,000, and "search_health"')
    assert (lost.samples, added.path) == (999, "/metrics/search_health")


def test_a_value_that_cycles_can_still_shift():
    old, new = ([solve(nodesExpanded=base + n % 20) for n in range(200)] for base in (50, 500_000))
    assert found(drift(old, new).changes) == [("shift", f"{HEALTH}/nodesExpanded")]


def test_a_new_kind_is_one_change_and_a_kind_that_pauses_is_none():
    old = events(Random(1), 600)
    new = events(Random(2), 600) + [{"type": "retry", "wait": 3}] * 25
    assert [(each.kind, each.path, each.detail) for each in drift(old, new).changes] == [
        ("value_added", "/type", "retry")
    ]
    assert drift(new, [each for each in old if each["type"] == "save"]).changes == []


def test_a_loss_within_a_rare_kind_or_an_arrays_items():
    def traffic(seed, usage, text):
        common = [{"type": "delta", "parts": [{"type": "text", text: "a"}, {"type": "tool"}]}]
        messages = common * 500 + [{"type": "result", **usage}] * 15
        return Random(seed).sample(messages, len(messages))

    changes = drift(traffic(1, {"usage": 1}, "text"), traffic(2, {}, "body")).changes
    assert found(changes) == [
        ("field_removed", "/parts/*/text"),
        ("field_removed", "/usage"),
        ("field_added", "/parts/*/body"),
    ]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"type": ..., "Type": "complete"}, ("field_removed", "/type")),
        ({"type": "Complete"}, ("value_added", "/type")),
        ({"metrics": solve(hMax="9")["metrics"]}, ("type_changed", f"{HEALTH}/hMax")),
        ({"kind": "solve", "cost": ...}, ("field_removed", "/cost")),
    ],
)
def test_a_change_of_tags_or_of_verdicts_hides_nothing(change, expected):
    result = drift(solves(Random(1), 100), solves(Random(2), 100, **change))
    assert expected in found(result.changes)


def test_a_few_rejected_messages_are_left_out():
    result = drift(solves(Random(1), 100), solves(Random(2), 100) + [solve(hMax="9")] * 40)
    assert (result.changes, result.messages) == ([], (100, 100))


def test_a_known_field_in_the_place_of_another_is_no_loss():
    text, call = {"delta": {"content": "a"}}, {"delta": {"tool_calls": []}}
    changes = drift([text] * 490 + [call] * 10, [call] * 100).changes
    assert changes and not any(each.loss for each in changes)


def test_too_few_messages_are_said_to_be():
    result = drift(solves(Random(1), 3), solves(Random(2), 3, cost=...))
    assert (result.changes, found(result.unconfirmed)) == ([], [("field_removed", "/cost")])


def test_nothing_between_random_halves_or_one_period_and_the_next():
    for seed in range(12):
        chance = Random(seed)
        count = chance.choice([30, 100, 400])
        for messages in (events(chance, 2 * count), solves(chance, 2 * count)):
            chance.shuffle(messages)
            assert drift(messages[:count], messages[count:]).changes == [], seed
        assert drift(events(chance, 400), events(chance, 400, start=50_000)).changes == [], seed


def test_endless_keys_are_bounded_and_hide_no_loss():
    def traffic(seed, **fields):
        chance = Random(seed)
        words = ("".join(chance.choices("ghijklmnop", k=9)) for _ in range(10**6))
        return [{next(words): 1 for _ in range(20)} | fields for _ in range(500)]

    merged = Field.total([profile(traffic(1)), profile(traffic(2))])
    merged.prune()
    assert len(list(merged.entries())) <= MAX_ENTRIES
    changes = drift(traffic(1, kept=1, lost=1), traffic(2, kept=1)).changes
    assert found(changes) == [("field_removed", "/lost")]


def test_profiles_add_up_and_survive_json():
    messages = [{k: v for k, v in m.items() if k != "parts"} for m in events(Random(1), 300)]
    whole = profile(messages)
    assert Field.total([profile(messages[:70]), profile(messages[70:])]) == whole
    assert Field.from_json(json.loads(json.dumps(whole.to_json()))) == whole


def test_no_secret_id_or_text_is_kept():
    message = {KEY: 1, "type": KEY, "mode": KEY, "password": "hunter", "user": "alice"}
    message |= {"credentials": {"kind": "swordfish", "pin": 4711}, "about": "a private matter"}
    saved = json.dumps(profile([message] * 30).to_json())
    for secret in (KEY[3:], "hunter", "alice", "swordfish", "47", "private"):
        assert secret not in saved


def test_fishers_test_gives_the_exact_tail():
    tail = sum(math.comb(11, k) * math.comb(13, 12 - k) for k in (10, 11)) / math.comb(24, 12)
    assert chance_of_rise(Share(1, 12), Share(10, 12)) == pytest.approx(tail)


def test_a_number_outside_the_contracts_values_shifts_but_no_id_clock_or_counter():
    def traffic(start, duration):
        chance = Random(start)
        return [
            solve()
            | {"durationMs": duration * chance.uniform(1, 3), "workerId": start}
            | {"sent": 1_700_000_000 + n, "total": n, "timestamp": n * 1000}
            for n in range(start, start + 100)
        ]

    assert found(drift(traffic(1, 20), traffic(9000, 20_000)).changes) == [("shift", "/durationMs")]
