import subprocess
import sys
from pathlib import Path

import pytest

from support import eventually
from wirevet_client import Client

PATIENCE = 60
NUMBERS = [b"%d" % n for n in range(1200)]


def files(kind="batch"):
    return sorted(Path("spool").glob(f"*.{kind}"))


def leave(address, messages, **settings):
    with Client(address, spool="spool", **settings) as client:
        for message in messages:
            client.post(message)
    return client.stats


def recover(address, **settings):
    with Client(address, spool="spool", **settings) as client:
        assert client.flush(PATIENCE)
    return client.stats


@pytest.mark.parametrize("refusal", ["UNAVAILABLE", "UNAUTHENTICATED"])
def test_an_outage_goes_to_disk_and_comes_back_in_order(connect, replica, refusal):
    service = replica(refusal)
    client = connect(service.address, spool="spool")
    for message in NUMBERS[:700]:
        client.post(message)
    eventually(lambda: client.stats.spooled == 700)
    assert (client.stats.queued, client.flush(0)) == (0, False)
    service.refusal = None
    for message in NUMBERS[700:]:
        client.post(message)
    assert client.flush(PATIENCE)
    assert service.messages() == NUMBERS
    assert service.offered[0].batch_id == service.taken[0].batch_id
    assert (client.stats.accepted, client.stats.spooled, files()) == (1200, 0, [])


def test_the_next_client_delivers_what_was_left_before_its_own(replica, dead_address):
    stats = leave(dead_address, NUMBERS, source="earlier")
    assert (stats.spooled, stats.dropped) == (1200, 0)
    assert {path.stat().st_mode & 0o077 for path in [Path("spool"), *files()]} == {0}
    service = replica()
    stats = leave(service.address, [b"new"], source="later")
    assert service.messages() == [*NUMBERS, b"new"]
    assert (service.taken[0].source, service.taken[-1].source) == ("earlier", "later")
    assert (stats.posted, stats.accepted, stats.recovered) == (1, 1, 1200)


def test_a_batch_in_flight_at_close_is_spooled(frozen_address):
    client = Client(frozen_address, spool="spool", timeout=600)
    client.post(b"1")
    client.close(0.1)
    assert (client.stats.spooled, len(files())) == (1, 1)


def test_a_file_sent_twice_counts_once(service, dead_address):
    leave(dead_address, [{"hindsight_credit": 0.5}] * 3)
    contents = {path: path.read_bytes() for path in files()}
    recover(service.address)
    for path, content in contents.items():  # as if it had died before removing them
        path.write_bytes(content)
    recover(service.address)
    with Client(service.address) as client:
        assert client.health()["indicators"]["hindsight_credit_rate"]["samples"] == 3


KILLED_PRODUCER = """
import os, sys, time
from wirevet_client import Client
client = Client(sys.argv[1], source=sys.argv[2], spool="spool")
for number in range(1200):
    client.post(b"%d" % number)
while client.stats.queued:
    time.sleep(0.01)
os.kill(os.getpid(), 9)
"""


def test_killed_processes_share_a_folder_and_so_do_their_successors(replica, dead_address):
    command = [sys.executable, "-c", KILLED_PRODUCER, dead_address]
    producers = [subprocess.Popen([*command, name]) for name in "ab"]
    assert [each.wait(PATIENCE) for each in producers] == [-9, -9]
    service = replica()
    with Client(service.address, spool="spool") as one:
        recover(service.address)
        assert one.flush(PATIENCE)
    once = {request.batch_id: request for request in service.taken}.values()
    for name in "ab":
        assert [m for each in once if each.source == name for m in each.raw_messages] == NUMBERS
    assert files() == []


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:17], lambda b: b[:-1], lambda b: b[:-1] + b"?"]
)
def test_a_damaged_file_is_set_aside_and_stops_nothing(replica, dead_address, caplog, damage):
    for message in (b"1", b"2"):
        leave(dead_address, [message])
    torn = files()[0]
    torn.with_suffix(".part").write_bytes(b"half")
    torn.write_bytes(damage(torn.read_bytes()))
    service = replica()
    recover(service.address)
    assert service.messages() == [b"2"]
    assert (files(), files("part"), len(files("damaged"))) == ([], [], 1)
    eventually(lambda: "is set aside" in caplog.text)


def test_a_newer_format_and_other_files_are_left_alone(replica, dead_address, caplog):
    leave(dead_address, [b"1"])
    newer = files()[0].read_bytes().replace(b"spool\n\0\1", b"spool\n\0\2")
    files()[0].write_bytes(newer)
    Path("spool/notes.part").write_text("mine")
    service = replica()
    leave(service.address, [b"2"])
    assert service.messages() == [b"2"]
    assert (files()[0].read_bytes(), len(files("part"))) == (newer, 1)
    assert "newer wirevet" in caplog.text


@pytest.mark.parametrize(("refusal", "kept"), [("PERMISSION_DENIED", 1), ("NOT_FOUND", 0)])
def test_a_refused_batch_stays_if_another_client_may_do_better(
    replica, dead_address, caplog, refusal, kept
):
    leave(dead_address, [b"1"])
    recover(replica(refusal).address)
    assert (len(files()), "not now" in caplog.text) == (kept, True)


def test_the_spool_is_bounded_and_keeps_the_oldest(replica, dead_address, caplog):
    messages = [bytes([letter]) * 600_000 for letter in b"abcd"]
    client = Client(dead_address, spool="spool", max_spool_bytes=1_500_000)
    for message in messages:
        client.post(message)
    client.close(0)
    assert (client.stats.spooled, client.stats.drop_reasons) == (2, {"undelivered": 2})
    assert "is full" in caplog.text
    service = replica()
    recover(service.address)
    assert service.messages() == messages[:2]
    assert leave(dead_address, messages[2:], max_spool_bytes=1_500_000).spooled == 2


def test_a_folder_that_cannot_be_used_is_named_at_once(dead_address):
    Path("spool").touch()
    with pytest.raises(ValueError, match="cannot use the spool"):
        Client(dead_address, spool="spool")


FORKING_PRODUCER = """
import multiprocessing, sys
from wirevet_client import Client
client = Client(sys.argv[1], spool="spool")
client.post(b"parent")
child = multiprocessing.get_context("fork").Process(target=client.post, args=[b"child"])
child.start()
child.join()
"""


def test_exit_spools_for_a_parent_and_its_forked_child(replica, dead_address):
    command = [sys.executable, "-c", FORKING_PRODUCER, dead_address]
    subprocess.run(command, check=True, timeout=PATIENCE)
    service = replica()
    recover(service.address)
    assert sorted(service.messages()) == [b"child", b"parent"]
