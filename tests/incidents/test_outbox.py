"""Incidents and notifications in both databases, with two writers."""

from contextlib import closing

import pytest

from wirevet.health.incidents import Changes, closed
from wirevet.model.incidents import (
    Announcement,
    Incident,
    Mute,
    Notification,
    Observation,
    TrackedIncident,
)
from wirevet.store import incidents, mutes, outbox
from wirevet.store.incidents import IncidentFilter, OpenIncidents
from wirevet.store.opening import open_database

NOW = 1_800_000_000


@pytest.fixture
def databases(store_location):
    first, second = (open_database(store_location, create=True) for _ in range(2))
    with closing(first), closing(second):
        yield first, second


def tracked(id, source="solver\0\u202e"):
    seen = Observation(NOW, "red", 0.0, "0.000", "why \ud800", ())
    incident = Incident(id, source, "conformance", "red", seen, seen)
    return TrackedIncident(incident, "a", {"red": NOW}, {}, {"pager": Announcement("red", NOW)})


def note(id, event="opened", before=None, source="solver"):
    incident = tracked(id, source).incident
    return Notification(f"{id} {event}", "pager", f"incident.{event}", NOW, incident, before)


def queue(database, *notes):
    assert incidents.add(database, Changes([], list(notes)))


def claim(database, now=NOW):
    return {x.notification.id: x.row for x in outbox.claim(database, "pager", 8, now, now + 15)}


def test_of_two_writers_that_see_one_change_only_one_commits(databases):
    first, second = map(OpenIncidents, databases)
    assert first.refresh() and second.refresh()
    assert first.commit(Changes([tracked("a1")], [note("a1")]))
    assert not second.commit(Changes([tracked("b1")], [note("b1")]))
    assert second.refresh() and not first.refresh()
    assert second.all == [tracked("a1")]
    assert second.commit(Changes([closed(tracked("a1"), "recovered", NOW), tracked("b2")], []))
    assert first.refresh()
    assert first.all == second.all == [tracked("b2")]
    assert list(claim(databases[1])) == ["a1 opened"]


def test_a_claim_keeps_others_off_until_its_holder_must_have_died(databases):
    first, second = databases
    queue(first, note("a"))
    assert claim(first) and not claim(second, NOW + 14)
    assert claim(second, NOW + 16)
    assert claim(first, NOW - 86400), "a clock was set back"


def test_each_incident_keeps_its_order_and_a_refused_one_blocks_no_other(databases):
    database = databases[0]
    queue(database, note("a"), note("a", "resolved"), note("b"), note("b", "resolved"))
    queue(database, note("a", "changed", before="red"))
    rows = claim(database)
    assert list(rows) == ["a opened", "b opened"]
    outbox.settle(database, [rows["b opened"]], [(rows["a opened"], "HTTP 400", NOW + 2)], NOW)
    assert list(claim(database)) == ["b resolved"]
    assert outbox.backlogs(database, NOW) == {"pager": (False, None, "")}
    outbox.settle(database, [], [(rows["a opened"], "HTTP 500", NOW + 2)], NOW + 1)
    assert outbox.backlogs(database, NOW + 3) == {"pager": (True, NOW, "HTTP 500")}
    for expected in (["a opened"], ["a resolved"], []):  # the reminder was never queued
        rows = claim(database, NOW + 3)
        assert list(rows) == expected
        outbox.settle(database, list(rows.values()), [], NOW)


def test_a_mute_holds_back_what_is_queued_and_loses_none(databases):
    database, month = databases[0], NOW + 30 * 86400
    queue(database, note("a", "resolved"), note("b", source="trainer"))
    mutes.add(database, Mute("m", "solver", None, "a deploy", NOW, month))
    assert list(claim(database)) == ["b opened"]
    with database.transaction(write=True):
        assert outbox.prune(database, month - 1) == 1
    assert outbox.backlogs(database, month - 1) == {}
    assert list(claim(database, month)) == ["a resolved"]


def test_forgetting_a_source_ends_its_incidents_for_receivers(databases):
    database = databases[0]
    incidents.add(database, Changes([tracked("a", "old"), tracked("b", "kept")], []))
    assert incidents.forget(database, "old", NOW) and not incidents.forget(database, "old", NOW)
    assert [x.id for x in incidents.listing(database, IncidentFilter(), NOW).incidents] == ["b"]
    [claimed] = outbox.claim(database, "pager", 8, NOW, NOW)
    assert claimed.notification.incident.resolution == "forgotten"


def test_listing_and_pruning_spare_the_open_ones(databases):
    database = databases[0]
    past = [closed(tracked(f"c{n}"), "recovered", NOW + n) for n in range(5)]
    incidents.add(database, Changes([*past, tracked("a")], []))

    def listed(**wanted):
        found = incidents.listing(database, IncidentFilter(**wanted), NOW)
        return [each.id for each in found.incidents], found.closed_omitted

    assert listed(most_closed=2) == (["a", "c4", "c3"], 3)
    assert listed(id="c1", source="solver\0\u202e") == (["c1"], 0)
    assert listed(source="sol*", indicator="other,*", most_closed=1) == (["a", "c4"], 4)
    assert listed(source="trainer-*") == ([], 0)
    assert listed(id="\0'") == listed(indicator="other") == ([], 0)
    for oldest, most, left in ((NOW + 0.5, 9, 4), (0, 2, 2), (NOW + 9, 9, 0)):
        with database.transaction(write=True):
            incidents.prune(database, oldest, most)
        assert listed()[0] == ["a", "c4", "c3", "c2", "c1"][: left + 1]
