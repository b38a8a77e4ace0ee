import os
from random import Random

from drift_support import Live, catalog
from wirevet.engine.options import Options
from wirevet.engine.profiling import Profiler
from wirevet.engine.session import Session
from wirevet.health.drift.comparison import compare
from wirevet.health.drift.inputs import ERROR_RATE
from wirevet.inputs.files import read_file
from wirevet.model.ending import Ending

SEEDS = int(os.environ.get("DRIFT_SEEDS", "5"))


def messages_of(path):
    """The contract, and the accepted messages with their values; or all, if none is accepted."""
    seen = []

    def note(contract, raw, message, verdict):
        seen.append((verdict.status, message, verdict.values))
        return []

    session = Session(catalog().choose(None), Options(inspectors=(note,)))
    session.feed(read_file(path), 0)
    session.finish(Ending(), 0)
    return session.contract, [each for each in seen if each[0] == "accepted"] or seen


def test_nothing_between_random_halves_of_any_recording(traffic):
    paths = [each for each in traffic.rglob("*") if each.suffix in (".jsonl", ".csv", ".sse")]
    assert paths
    for path in sorted(paths):
        contract, messages = messages_of(path)
        for seed in range(SEEDS if len(messages) < 500 else SEEDS // 5):
            chance = Random(seed)
            chance.shuffle(messages)
            halves = Profiler(contract, chance), Profiler(contract, chance)
            for number, (_, message, values) in enumerate(messages):
                halves[number % 2].add(message, values)
            changes = compare(halves[0].profile, halves[1].profile, ERROR_RATE).changes
            assert changes == [], (path, seed)


def test_no_alarm_when_a_source_repeats_a_recorded_run(traffic):
    """In its own order, phases and all; then as the next release."""
    paths = [each for each in traffic.rglob("*") if each.suffix in (".jsonl", ".csv", ".sse")]
    for path in sorted(paths):
        live, data = Live(), read_file(path)
        batch = max(data.count(b"\n") // 10, 10)
        for release in ("1", "1", "2"):
            amber = live.send(data, release, seconds=30, stream=True, batch=batch)
            assert amber is None, (path, release, live.changes())
