"""The vetting thread, when it falls behind or fails."""

import json
from pathlib import Path

import pytest

from proxy_support import CHAT, chat
from support import solve
from wirevet.contracts.catalog import Catalog
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.health.policy import Policy
from wirevet.health.sink import Sink
from wirevet.model.ending import Ending
from wirevet.taps.local_health import LocalHealth
from wirevet.taps.proxy import vetter as vetter_module
from wirevet.taps.proxy.destinations import SinkDestination
from wirevet.taps.proxy.frames import FrameCheck
from wirevet.taps.proxy.replies import ReplyCheck
from wirevet.taps.proxy.vetter import Vetter, VettingSettings


@pytest.fixture
def vetter():
    """Its thread has not started, so all that is queued waits."""
    catalog = Catalog()
    health = LocalHealth(catalog.find, "default", Policy(), Sink(Path("health.md")))
    return Vetter(VettingSettings(catalog, None, Options(), 60, None), SinkDestination(health))


def queue_reply(vetter, pieces):
    check = ReplyCheck(vetter, "POST", CHAT, set())
    vetter.submit(check, check.start, 200, "text/event-stream", "")
    for each in pieces:
        vetter.submit(check, check.data, each)
    vetter.end(check, Ending(http_status=200))


def queue_timeout(vetter, since, until, pieces):
    check = ReplyCheck(vetter, "POST", CHAT, set())
    if pieces:
        vetter.submit(check, check.start, 200, "text/event-stream", "")
        vetter.submit(check, check.data, b"".join(pieces))
    check.waits_since, check.ended_at = since, until
    vetter.end(check, Ending(http_status=200 if pieces else None, caller_left=True))


def indicators_after(vetter):
    with vetter:
        pass
    return json.loads(Path("health.wirevet.json").read_text())["indicators"]


def test_a_reply_that_outruns_it_counts_as_cut_off(vetter, monkeypatch, capfd):
    monkeypatch.setattr(vetter_module, "MAX_BACKLOG_BYTES", 20_000)
    queue_reply(vetter, chat())
    queue_reply(vetter, chat()[:1] * 1000 + chat())
    completion = indicators_after(vetter)["stream_completion"]
    assert completion["reason"] == "1 of 2 streams ended well; latest: stream_unfinished"
    assert "some traffic has passed unchecked" in capfd.readouterr().err


def test_frames_that_outrun_it_count_as_unrecognised(vetter, monkeypatch):
    monkeypatch.setattr(vetter_module, "MAX_BACKLOG_BYTES", 20_000)
    check, frame = FrameCheck(vetter, set()), json.dumps(solve()).encode()
    vetter.submit(check, check.start)
    assert {check.relayed(frame) for _ in range(100)} == {frame}
    found = indicators_after(vetter)
    assert found["input_validity"]["level"] == "red"
    assert 0 < found["search_conformance"]["samples"] < 100


def test_a_fault_of_its_own_costs_one_reply_and_quotes_nothing(vetter, monkeypatch, capfd):
    def feed(session, data, now, original=Session.feed):
        if b"poison" in data:
            raise KeyError(data)
        return original(session, data, now)

    monkeypatch.setattr(Session, "feed", feed)
    for pieces in (chat(), chat("poison poison"), chat()):
        queue_reply(vetter, pieces)
    assert indicators_after(vetter)["stream_completion"]["reason"].startswith("2 of 3 ")
    errors = capfd.readouterr().err
    assert "vetting failed with KeyError" in errors and "poison" not in errors


@pytest.mark.parametrize("pieces", [[], chat()[:1]])
@pytest.mark.parametrize(
    ("waits", "expected"),
    [
        ([(0, 5), (6, 11), (12, 17)], "WARN"),
        ([(0, 5), (6, 11), (12, 17), "reply"], "OK"),
        ([(0, 5), (6, 11), "reply", (12, 17)], "OK"),
        ([(0, 1), (2, 3), (4, 5)], "OK"),  # impatient
        ([(0, 9), (1, 9), (2, 9)], "OK"),  # one program was stopped
    ],
)
def test_callers_that_keep_timing_out_show_a_hung_upstream(vetter, pieces, waits, expected):
    for wait in ["reply", *waits]:
        if wait == "reply":
            queue_reply(vetter, chat())
        else:
            queue_timeout(vetter, *wait, pieces)
    assert indicators_after(vetter)["api_connectivity"]["value"] == expected
