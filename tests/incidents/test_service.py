"""Incidents, mutes and notifications in running services."""

import asyncio
import json
import os
import re
import shutil
import socket
import subprocess
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import pytest

from support import WITH_HTTP, eventually, run, run_json, run_jsonl
from wirevet.store.opening import open_database
from wirevet_client import AsyncClient, Client, ClientError

INDICATOR = "reward_conformance"
HOSTILE = '<!channel> {{ .Status }} "\\\n\x1b[2J é'


def report(service, source, credit, count):
    with Client(service.address, source=source, contract="telemetry.reward") as client:
        client.validate_batch([{"hindsight_credit": credit}] * count)


def spoil(service, source="trainer", count=3):
    report(service, source, -1, count)


def mend(service, source="trainer"):
    report(service, source, 0.5, 400)


def ask(service, method, *arguments, token=None, **options):
    with Client(service.address, token=token) as client:
        return getattr(client, method)(*arguments, **options)


def change_store(location, sql):
    with closing(open_database(location)) as database, database.transaction(write=True):
        return database.run(sql)


def test_every_way_of_asking_gives_the_same_incident_after_a_kill(start_service, configure):
    configure(hold=0)
    service = start_service(*WITH_HTTP)
    spoil(service, "mended")
    assert ask(service, "incidents")["incidents"][0]["closed_at"] is None
    mend(service, "mended")
    spoil(service, HOSTILE, 30)
    listing = ask(service, "incidents")
    still_open, past = listing["incidents"]
    assert (past["source"], past["level"], past["resolution"]) == ("mended", "red", "recovered")
    assert (still_open["source"], still_open["indicator"]) == (HOSTILE, INDICATOR)
    assert [(x["code"], x["count"]) for x in still_open["causes"]] == [("out_of_range", 30)]
    service.kill()
    assert run_jsonl("incidents", "--store", service.store) == [still_open, past]

    service = start_service(*WITH_HTTP, "--store", service.store)
    assert service.fetch("/v1/incidents").json == listing
    assert service.fetch(f"/v1/incidents/{past['id']}").json == past
    assert service.fetch("/v1/incidents?source=mended&max_closed=0").json["closed_omitted"] == 1
    assert service.fetch("/v1/incidents/%00").status == 404
    assert service.fetch("/v1/incidents?max_closed=-1").status == 400
    assert run_json("incidents", "--server", service.address) == listing | {"mutes": []}
    text = run("incidents", "--server", service.address).out
    assert "out_of_range at /hindsight_credit" in text and "\x1b" not in text

    async def with_asyncio():
        async with AsyncClient(service.address) as client:
            muted = await client.mute(indicator=INDICATOR, seconds=60, reason="known")
            assert await client.mutes() == [muted["mute"]] == await client.unmute(all=True)
            return await client.incidents()

    assert asyncio.run(with_asyncio()) == listing


def test_a_mute_shows_everywhere_and_sends_nothing_until_lifted(start_service, configure, hook):
    configure({"webhook": hook.url})
    service = start_service(*WITH_HTTP)
    server = ("--server", service.address)
    mend(service, "healthy")
    done = run("mute", *server, "--source", "trainer", "--for", "2h", "--reason", "a deploy")
    assert done.returncode == 0 and 'no source is named "trainer"' in done.err
    spoil(service)

    done = run("doctor", *server)
    assert done.returncode == 0 and done.out.startswith("Health: GREEN (red is muted)")
    assert re.search(f"red +{INDICATOR} .* MUTED", done.out)
    metrics = service.fetch("/metrics").text
    for sample in (
        'wirevet_health_level{level="green"}',
        f'wirevet_indicator_level{{indicator="{INDICATOR}",level="red"}}',
        f'wirevet_indicator_muted{{indicator="{INDICATOR}"}}',
        'wirevet_source_muted{source="trainer"}',
    ):
        assert f"{sample} 1.0" in metrics
    eventually(lambda: service.published()["indicators"].get(INDICATOR, {}).get("muted"))
    assert run("doctor", "--sink", service.sink).returncode == 0
    assert "red (muted)" in service.sink.read_text()
    assert ask(service, "incidents")["incidents"][0]["muted"]
    assert "a deploy" in run("incidents", "--store", service.store).out

    spoil(service, "other")
    assert hook.events(1) == [("incident.opened", "other")]
    assert "there is no such mute" in run("unmute", *server, "--source", "other").err
    assert run("unmute", *server, "--source", "trainer").returncode == 0
    assert hook.events(2)[1:] == [("incident.opened", "trainer")]


def test_a_mute_expires_by_itself(service):
    spoil(service)
    ask(service, "mute", source="*", seconds=3600, reason="maintenance")
    assert "everything with data is muted" in run("doctor", "--server", service.address).out
    ask(service, "mute", source="*", seconds=0.1, reason="nearly done")
    eventually(lambda: service.published()["level"] == "red")
    assert ask(service, "mutes") == []


def test_muting_takes_its_own_right_and_a_complete_request(start_service):
    Path("tokens").write_text("most read write\nonly mute\n")
    service = start_service(*WITH_HTTP, "--token-file", "tokens")
    good = {"source": "trainer", "seconds": 60, "reason": "a deploy"}

    def http(method, path, token, body=None, **headers):
        with closing(service.connection()) as connection:
            connection.request(method, path, body, {"Authorization": f"Bearer {token}", **headers})
            response = connection.getresponse()
            return response.status, json.loads(response.read())

    for token, method, options in (
        ("most", "mute", good),
        ("most", "unmute", {"all": True}),
        ("only", "incidents", {}),
        ("only", "mutes", {}),
        ("only", "validate", {"message": {}}),
    ):
        with pytest.raises(ClientError) as caught:
            ask(service, method, token=token, **options)
        assert caught.value.code == "PERMISSION_DENIED"
    for wrong in (
        *({"source": x} for x in (None, 7, "x" * 201)),
        *({"seconds": x} for x in (0, -1, "60", True, 1e9)),
        *({"reason": x} for x in (" ", None, "x" * 501)),
        {"indicatr": "x"},
    ):
        assert http("POST", "/v1/mutes", "only", json.dumps(good | wrong))[0] == 400, wrong
    for body in (b"", b"[]", b"\xff", b'{"seconds": NaN}'):
        assert http("POST", "/v1/mutes", "only", body)[0] == 400
    body = json.dumps(good)
    assert http("POST", "/v1/mutes", "most", body)[0] == 403
    assert http("POST", "/v1/mutes", "only", body, Origin="http://127.0.0.1:1")[0] == 403
    mute = http("POST", "/v1/mutes", "only", body)[1]["mute"]
    assert http("GET", "/v1/mutes", "most") == (200, {"mutes": [mute], "may_mute": False})
    assert ask(service, "mutes", token="most") == [mute]
    path = f"/v1/mutes/{mute['id']}"
    assert [http("DELETE", path, x)[0] for x in ("most", "only", "only")] == [403, 200, 404]


def test_two_replicas_agree_and_send_once(start_service, store_location, configure, hook):
    configure({"webhook": hook.url}, hold=1)
    first, second = (start_service("--store", store_location) for _ in range(2))
    sources = [f"trainer-{n}" for n in range(12)]
    for number, source in enumerate(sources):
        spoil((first, second)[number % 2], source)
    hook.bodies(12)
    ask(first, "mute", source="trainer-0", seconds=3600, reason="known")
    assert ask(second, "mutes") == ask(first, "mutes")
    assert ask(second, "incidents") == ask(first, "incidents")
    first.stop()
    for source in sources:
        mend(second, source)
    assert ("incident.resolved", "trainer-0") not in hook.events(23)
    ask(second, "unmute", source="trainer-0")
    events = hook.events(24)
    assert sorted(events[:12]) == sorted(("incident.opened", each) for each in sources)
    assert sorted(events[12:]) == sorted(("incident.resolved", each) for each in sources)
    eventually(lambda: not change_store(store_location, "SELECT 1 FROM outbox"))
    assert len(hook.attempts) == 24


def test_an_outage_and_a_kill_lose_nothing(start_service, store_location, configure, hook):
    configure({"webhook": hook.url, "name": "pager", "timeout": 2}, hold=0)
    hook.status = 503
    service = start_service("--store", store_location)
    spoil(service)
    eventually(lambda: len(hook.attempts) > 1)
    mend(service)
    assert ask(service, "incidents")["incidents"][0]["closed_at"]
    change_store(store_location, "UPDATE outbox SET failing_since = failing_since - 60")
    failing = eventually(lambda: ask(service, "health")["indicators"].get("notification_health"))
    assert failing["level"] == "amber" and failing["reason"].startswith("pager has failed since")
    service.kill()
    assert "hidden-part" not in service.log.read_text()

    hook.status = 200
    change_store(store_location, "UPDATE outbox SET due_at = 0")
    service = start_service("--store", store_location)
    assert hook.events(2) == [("incident.opened", "trainer"), ("incident.resolved", "trainer")]
    assert len({headers["webhook-id"] for headers, _ in hook.attempts}) == 2
    eventually(lambda: "notification_health" not in ask(service, "health")["indicators"])


def test_a_receiver_that_hangs_holds_up_nothing(start_service, configure, hook, new_hook):
    stuck = new_hook()
    stuck.status = None
    configure(
        {"webhook": stuck.url, "timeout": 100},
        {"command": ["sleep", "100"], "timeout": 100},
        {"webhook": hook.url},
    )
    service = start_service()
    spoil(service, "first")
    eventually(lambda: stuck.attempts)
    spoil(service, "second")
    assert len(hook.events(2)) == 2
    assert service.stop() == 0
    assert "did not answer in time" not in service.log.read_text()
    stuck.status = 200
    start_service("--store", service.store)
    assert len(stuck.events(2)) == len(hook.events()) == 2


def test_receivers_reload_remind_and_ping(start_service, configure, hook, new_hook):
    ping = new_hook()
    configure()
    service = start_service()
    spoil(service)
    configure({"webhook": hook.url, "remind": 1}, top=f'[ping]\nurl = "{ping.url}"\nevery = 1')
    opened, reminder = hook.bodies(2)[:2]
    assert (opened["type"], opened["reminder"]) == ("incident.opened", False)
    assert (reminder["type"], reminder["reminder"]) == ("incident.changed", True)
    eventually(lambda: len(ping.taken) > 1)
    ping.status = 404
    eventually(lambda: "ping_health" in ask(service, "health")["indicators"])


def test_the_loss_of_the_store_is_told_without_it(
    start_service, postgres, configure, hook, new_hook
):
    ping = new_hook()
    configure({"webhook": hook.url}, hold=0, top=f'[ping]\nurl = "{ping.url}"\nevery = 1')
    service = start_service("--store", postgres.new_database())
    postgres.stop()
    try:
        eventually(lambda: "store_health" in ask(service, "health")["indicators"])
        pings = len(ping.attempts)
        [opened] = hook.bodies(1)
        assert len(ping.attempts) <= pings + 1
    finally:
        postgres.start()
    resolved = hook.bodies(2)[1]
    assert (opened["data"]["indicator"], resolved["type"]) == ("store_health", "incident.resolved")
    assert ask(service, "incidents")["incidents"] == [resolved["data"]]
    assert resolved["data"]["id"] == opened["data"]["id"]


@pytest.fixture
def alertmanager(hook, tmp_path):
    if not (program := shutil.which("prometheus-alertmanager")):
        assert not os.environ.get("CI_REQUIRES_ALL"), "Alertmanager is not installed"
        pytest.skip("Alertmanager is not installed")
    route = {"receiver": "r", "group_by": ["..."], "group_wait": "0s", "group_interval": "1s"}
    receivers = [{"name": "r", "webhook_configs": [{"url": hook.url}]}]
    Path("am.yml").write_text(json.dumps({"route": route, "receivers": receivers}))
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"
    flags = [f"--storage.path={tmp_path}", f"--web.listen-address={address}"]
    command = [program, "--config.file=am.yml", "--cluster.listen-address=", *flags]

    def is_ready():
        with suppress(OSError), closing(HTTPConnection(address, timeout=5)) as connection:
            connection.request("GET", "/-/ready")
            return connection.getresponse().status == 200

    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(is_ready)
            yield f"http://{address}"
        finally:
            process.kill()


def test_alertmanager_fires_escalates_and_resolves(start_service, configure, alertmanager, hook):
    page = "http://wirevet.test"
    receiver = {"alertmanager": alertmanager, "level": "amber", "remind": 1}
    configure(receiver, hold=0, top=f'public_url = "{page}"')
    service = start_service(*WITH_HTTP)

    def heard(count):
        alerts = [alert for body in hook.bodies(count) for alert in body["alerts"]]
        return sorted((each["status"], each["labels"]["severity"]) for each in alerts)

    report(service, HOSTILE, 0.5, 18)
    spoil(service, HOSTILE, 2)
    assert heard(1) == [("firing", "warning")]
    spoil(service, HOSTILE, 5)
    assert heard(3) == [("firing", "critical"), ("firing", "warning"), ("resolved", "warning")]
    mend(service, HOSTILE)
    assert heard(4)[2:] == [("resolved", "critical"), ("resolved", "warning")]

    [incident], [alert] = ask(service, "incidents")["incidents"], hook.bodies()[0]["alerts"]
    assert alert["generatorURL"] == f"{page}/#/incidents/{incident['id']}"
    assert service.fetch("/", headers={"Host": "wirevet.test"}).status == 200
    assert alert["labels"]["alertname"] == INDICATOR
    assert alert["labels"]["source"] == '<!channel> {{ .Status }} "\\\\n\\x1b[2J é'
    assert "out_of_range at /hindsight_credit" in alert["annotations"]["description"]
    assert run("notify", "test").returncode == 0
    assert hook.bodies(5)[4]["commonLabels"]["source"] == "(test)"
