"""Live drift and versions in a real service."""

import json
from pathlib import Path
from random import Random

import pytest

from drift_support import solves
from support import WITH_HTTP, eventually, lines, run, run_json
from wirevet_client import Client, ClientError


def drift_of(client):
    return client.health()["indicators"].get("schema_drift")


def send(service, release, messages, source="solver"):
    arguments = ["--server", service.address, "--source", source, "--release", release]
    assert run("send", "-", *arguments, stdin=lines(*messages)).returncode == 0


def test_replicas_share_a_baseline_a_loss_and_its_acceptance(start_service, store_location):
    first, second = (start_service("--store", store_location) for _ in range(2))
    send(first, "1.0", solves(Random(1), 100))
    assert run("drift", "--server", first.address).out == (
        "No drift in 100 sampled messages of 1 source\n"
    )
    send(second, "1.1", solves(Random(2), 50, cost=..., domain=7))
    with Client(first.address) as client:
        indicator = eventually(lambda: drift_of(client))
    assert (indicator["level"], indicator["source"]) == ("amber", "solver") and indicator["since"]
    assert [(each["code"], each["path"]) for each in indicator["causes"]] == [
        ("field_removed", "/cost"),
        ("type_changed", "/domain"),
    ]
    report = run_json("drift", "--server", first.address)
    other = run_json("drift", "--server", second.address, "--source", "solver")
    assert (report["changes"], report["watched"][-1]) == (other["changes"], other["watched"][-1])
    origins = {(x["source"], x["release"], x["baseline"], x["level"]) for x in report["changes"]}
    assert origins == {("solver", "1.1", "1.0", "amber")}

    first.stop()
    third = start_service("--store", store_location)
    assert third.published()["indicators"]["schema_drift"]["level"] == "amber"
    done = run("drift", "--server", third.address, "--accept", "--path", "/cost")
    assert done.returncode == 0 and done.out.endswith("Accepted 1 change as the baseline\n")
    done = run("drift", "--server", second.address)
    assert done.returncode == 1 and "/domain" in done.out and "/cost" not in done.out
    with Client(second.address) as client:
        assert [each["path"] for each in client.accept_drift()] == ["/domain"]
        send(second, "1.1", solves(Random(3), 100, cost=..., domain=7))
        assert client.drift()["changes"] == [] and drift_of(client) is None

    assert run("forget", "solver", "--store", store_location).returncode == 0
    assert run_json("drift", "--server", second.address)["watched"] == []


def test_every_way_in_gives_its_release_to_drift_and_versions(start_service):
    Path("wirevet.toml").write_text('[sources."quiet-*"]\ndrift = false')
    service, solve = start_service(*WITH_HTTP), solves(Random(1), 1)
    send(service, "a", solve, "send")
    send(service, "a", solve, "quiet-1")
    service.post(lines(*solve), source="http", release="b")
    with Client(service.address, source="client", release="c") as client:
        client.validate_batch(solve)
        client.validate_batch(solve, dry_run=True)
        client.post(solve[0])
        client.flush()
        with client.stream() as stream:
            stream.send(lines(*solve))
    origin = ["--server", service.address, "--source", "watch", "--release", "d"]
    Path("log").write_bytes(lines(*solve))
    run("watch", *origin, "--contract", "solver", "--", "cat", "log")
    expected = [("client", "c", 3), ("http", "b", 1), ("send", "a", 1), ("watch", "d", 1)]
    watched = service.fetch("/v1/drift").json["watched"]
    assert [(x["source"], x["release"], x["samples"]) for x in watched] == expected
    versions = service.fetch("/v1/versions").json["versions"]
    assert [(x["source"], x["release"], x["messages"]) for x in versions] == sorted(
        [*expected, ("quiet-1", "a", 1)]
    )


def test_a_retry_is_sampled_once_and_a_typo_is_no_all_clear(start_service):
    service = start_service(*WITH_HTTP)
    for _ in range(2):
        service.post(lines(*solves(Random(1), 20)), source="solver", batch_id="one")
    assert service.fetch("/v1/drift?source=solver").json["watched"][0]["samples"] == 20
    done = run("drift", "--server", service.address, "--source", "solvr")
    assert done.returncode == 2 and 'did you mean "solver"' in done.err
    done = run("drift", "--server", service.address, "--accept", "--path", "/cost")
    assert done.returncode == 2 and 'no change at "/cost"' in done.err


def test_accepting_takes_the_right_to_mute(start_service, monkeypatch):
    monkeypatch.setenv("WIREVET_TOKENS", "producer read write; operator mute")
    service = start_service(*WITH_HTTP)
    with (
        Client(service.address, token="producer") as client,
        pytest.raises(ClientError, match="mute"),
    ):
        client.accept_drift()

    def status(path, token, body=None):
        return service.fetch(path, body, {"Authorization": f"Bearer {token}"}).status

    assert status("/v1/drift", "operator") == status("/v1/versions", "operator") == 403
    assert status("/v1/drift/accept", "producer", b"") == 403
    assert status("/v1/drift/accept", "operator", b"") == 200
    # A filter that is not understood must not accept everything.
    assert status("/v1/drift/accept?sorce=a", "operator", b"") == 400
    assert status("/v1/drift/accept", "operator", json.dumps({"source": "a"})) == 400
