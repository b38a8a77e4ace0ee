"""A sink never says green for a writer that cannot confirm it."""

import errno
import os
import time
from pathlib import Path

import pytest

from wirevet.health.overview import SourceReadings, overview
from wirevet.health.policy import Policy, SourcePolicy
from wirevet.health.readings import Reading
from wirevet.health.sink import Sink, SinkError
from wirevet.health.sink_files import SinkFiles, Snapshot

PATH, NOW = Path("out/health.md"), time.time()


def readings(level, at=NOW):
    reading = Reading("share", "float_0_1", "lowest", 1.0, level, at, 1, "why", "1")
    return SourceReadings(at, [reading])


def from_service(at=NOW):
    sources = {"a": readings("green", at)}
    return Snapshot(overview(sources), sources, at, at + 60)


def doctor(path=PATH, policy=None):
    return Sink(path).health(policy or Policy(), NOW)


def fill_the_disk(patch):
    def fsync(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    patch.setattr(os, "fsync", fsync)


def test_on_a_full_disk_both_files_turn_unknown_where_they_are(monkeypatch):
    files = SinkFiles(PATH)
    with files.locked():
        PATH.write_text("# Mine\n")
        files.write(from_service(), NOW)
        PATH.write_text(PATH.read_text() + "also mine")
        before = [(x.stat().st_ino, x.stat().st_size) for x in (PATH, files.json_path)]
        with monkeypatch.context() as patch, pytest.raises(SinkError, match="No space"):
            fill_the_disk(patch)
            files.write(from_service(NOW + 1), NOW + 1)
        assert [(x.stat().st_ino, x.stat().st_size) for x in (PATH, files.json_path)] == before
        assert (doctor().level, "No space" in doctor().reason) == ("unknown", True)
        text = PATH.read_text()
        assert "green" not in text and "value: 0" in text
        assert text.startswith("# Mine\n") and text.endswith("-->\nalso mine")
        files.write(from_service(), NOW)
        assert doctor().level == "green" and PATH.read_text().count("wirevet:end") == 1


def test_a_command_that_cannot_write_leaves_no_green_and_loses_no_red(monkeypatch):
    Sink(PATH).update("a", readings("green"), Policy(), NOW)
    Sink(PATH).update("b", readings("red"), Policy(), NOW)
    with monkeypatch.context() as patch, pytest.raises(SinkError):
        fill_the_disk(patch)
        Sink(PATH).update("a", readings("red"), Policy(), NOW)
    assert doctor().level == "unknown"
    Sink(PATH).update("c", readings("green"), Policy(), NOW)
    levels = {name: each.level for name, each in doctor().indicators["share"].sources.items()}
    assert levels == {"a": "unknown", "b": "red", "c": "green"}


@pytest.mark.parametrize("named", [PATH, Path("out/health.wirevet.json")])
def test_a_sink_that_no_service_holds_is_unknown(named):
    files = SinkFiles(PATH)
    with files.locked():
        files.write(from_service(), NOW)
        assert doctor(named).level == "green"
    assert doctor(named).level == "unknown"
    Path("out/health.wirevet.lock").unlink(missing_ok=True)
    assert doctor(named).level == "unknown"


def test_a_service_leaves_a_sink_alone_that_another_has_taken_over():
    first, second = SinkFiles(PATH), SinkFiles(PATH)
    with first.locked():
        first.write(from_service(), NOW)
        Path("out").rename("old")
        with second.locked():
            second.write(from_service(), NOW)
            with pytest.raises(SinkError, match="holds the sink"):
                first.write(from_service(), NOW)
            assert doctor().level == "green"


def test_a_writer_keeps_its_lock_when_another_tries_for_it(monkeypatch):
    first = SinkFiles(PATH)
    with first.locked():
        first.write(from_service(), NOW)
        with pytest.raises(SinkError, match="holds the sink"), SinkFiles(PATH).locked():
            pass
        assert first.is_intact()
        with monkeypatch.context() as patched:
            patched.setattr(first, "_release", lambda: pytest.fail("the other could get in"))
            first.write(from_service(), NOW)


@pytest.mark.parametrize(("ahead", "level"), [(5, "green"), (3600, "unknown")])
def test_a_sink_from_the_future_is_not_believed(ahead, level):
    files = SinkFiles(PATH)
    with files.locked():
        files.write(from_service(NOW + ahead), NOW + ahead)
        assert doctor().level == level


@pytest.mark.parametrize(("ahead", "level"), [(5, "green"), (3600, "amber")])
def test_a_source_seen_in_the_future_does_not_count_as_present(ahead, level):
    Sink(PATH).update("a", readings("green"), Policy(), NOW + ahead)
    assert doctor(policy=Policy({"a": SourcePolicy(expected_within=1)})).level == level
