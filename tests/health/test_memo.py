"""What is kept from the last health gives the same result as starting afresh."""

import json
from pathlib import Path
from random import Random

from wirevet._memo import MemoByName
from wirevet.health.muting import NO_MUTES, Mutes
from wirevet.health.overview import IndicatorMemo, SourceReadings, overview
from wirevet.health.readings import Reading
from wirevet.health.sink_files import SinkFiles, Snapshot
from wirevet.model.incidents import Mute
from wirevet.server import wire

NOW = 1_800_000_000


def some_readings(chance):
    def one(name):
        value, level = chance.choice([(1.0, "green"), (0.9, "green"), (0.5, "red")])
        return Reading(name, "float_0_1", "lowest", value, level, NOW, 1, "why", str(value))

    return SourceReadings(NOW, [one(name) for name in chance.sample("abcd", chance.randrange(3))])


def written(files, snapshot):
    with files.locked():
        files.write(snapshot, NOW)
    return files.path.read_text(), files.json_path.read_text()


def test_health_its_reply_and_the_sink_follow_every_change():
    chance, sources, mutes = Random(1), {}, NO_MUTES
    memo, replies, files = IndicatorMemo(), MemoByName(wire.indicator), SinkFiles(Path("health.md"))
    muted = Mutes([Mute("1", "x", None, "", 0, 2 * NOW)])
    for _ in range(60):
        name = chance.choice("xyz")
        match chance.randrange(5):
            case 0:
                sources = {key: each for key, each in sources.items() if key != name}
            case 1:
                mutes = NO_MUTES if mutes is muted else muted
            case _:
                sources = sources | {name: some_readings(chance)}
        health, fresh = overview(sources, None, mutes, memo), overview(sources, None, mutes)
        assert health == fresh
        assert wire.health(health, replies) == wire.health(fresh)
        texts = written(files, Snapshot(health, sources, NOW))
        assert texts == written(SinkFiles(files.path), Snapshot(fresh, sources, NOW))
        assert texts[1] == json.dumps(json.loads(texts[1]), indent=2) + "\n"


def test_only_what_has_changed_is_computed_again():
    computed = []
    memo = MemoByName(computed.append)
    for inputs in ({"a": 1, "b": 2}, {"a": 1, "b": 3}, {"b": 3}, {"a": 1}):
        assert list(memo(inputs)) == list(inputs)
    assert computed == [1, 2, 3, 1]
