"""Settings, the forms of message, and single attempts to deliver."""

import asyncio
import base64
import json
import socket
import time
from pathlib import Path

import psutil
import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from support import eventually, run
from wirevet._settings import Settings
from wirevet.model.errors import WirevetError
from wirevet.model.health import Cause
from wirevet.model.incidents import Incident, Notification, Observation
from wirevet.server.notify.delivery import DeliveryError, deliver
from wirevet.server.notify.settings import NotifySettings
from wirevet.text.durations import duration_text, parse_duration

HOSTILE = '<!channel> <http://127.0.0.1/|*go*> & "$(touch run)" `touch run`\r\nX-Evil: 1 \x1b[2J é'
PAGE = "https://127.0.0.1/wirevet"
LOCAL = "http://127.0.0.1:1/hidden-part"


def note(text=HOSTILE):
    seen = Observation(time.time() - 9000, "red", 0.0, "0.000", text, (Cause("c", text, 3, text),))
    incident = Incident("0a1b", HOSTILE, "conformance", "red", seen, seen)
    return Notification("msg_1", "", "incident.opened", seen.at, incident)


@pytest.fixture
def send(configure):
    def send_(what=None, **table):
        configure(table, top=f'public_url = "{PAGE}/"')
        settings = NotifySettings.of(Settings.load())
        asyncio.run(deliver(settings.receivers[0], [what or note()], settings.public_url))

    return send_


@pytest.mark.parametrize("form", ["whsec_{}", "{}", "whsec_{}\n"])
def test_a_late_webhook_verifies_with_the_standard_library(send, hook, monkeypatch, form):
    secret = base64.b64encode(bytes(range(32))).decode()
    monkeypatch.setenv("SECRET", form.format(secret))
    monkeypatch.setenv("TOKEN", "t0ken")
    send(webhook=hook.url, secret_env="SECRET", token_env="TOKEN")
    [(headers, body)] = hook.taken
    message = Webhook(secret).verify(body, dict(headers))
    assert (message["type"], message["data"]["source"]) == ("incident.opened", HOSTILE)
    assert message["url"] == f"{PAGE}/#/incidents/0a1b"
    assert message["summary"].isprintable() and "X-Evil" not in headers
    assert headers["Authorization"] == "Bearer t0ken"
    with pytest.raises(WebhookVerificationError):
        Webhook(secret).verify(body.replace(b"red", b"amber"), dict(headers))


def test_in_slack_a_producers_text_is_neither_markup_nor_a_mention(send, hook):
    send(note(HOSTILE * 100), slack=hook.url)
    [message] = hook.bodies()
    *sections, footer = message["blocks"]
    assert footer["elements"][0]["text"] == f"<{PAGE}/#/incidents/0a1b|wirevet incident 0a1b>"
    assert message["mrkdwn"] is False and "&lt;!channel&gt;" in message["text"]
    assert {each["text"]["type"] for each in sections} == {"plain_text"}
    for text in (message["text"], *(each["text"]["text"] for each in sections)):
        assert 0 < len(text) <= 3000 and not set(text) & set("<>\r\x1b")


def test_a_command_gets_the_body_on_stdin_and_not_the_services_tokens(send, monkeypatch):
    monkeypatch.setenv("WIREVET_TOKENS", "t0ken read")
    send(command=["sh", "-c", 'cat > got; printf %s "$WIREVET_TOKENS$0" > rest', "$HOME *"])
    assert json.loads(Path("got").read_text())["data"]["source"] == HOSTILE
    assert Path("rest").read_text() == "$HOME *" and not Path("run").exists()


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        (["./missing"], "cannot run it: No such file"),
        (["sh", "-c", "yes | head -99999 >&2; echo no route >&2; exit 3"], "exit code 3: no route"),
        (["sh", "-c", "kill -9 $$"], "killed by signal 9"),
    ],
)
def test_a_commands_failure_is_explained(send, command, problem):
    with pytest.raises(DeliveryError, match=problem):
        send(command=command)


def test_a_command_that_hangs_is_killed_with_its_children(send):
    with pytest.raises(DeliveryError, match="did not end within 1 s"):
        send(note("x" * 200_000), command=["sh", "-c", "sleep 60 & echo $! > pid; wait"], timeout=1)

    def is_gone():
        try:
            return psutil.Process(int(Path("pid").read_text())).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    eventually(is_gone)


@pytest.mark.parametrize(
    ("status", "headers", "problem"),
    [
        (302, {"Location": "/elsewhere"}, "HTTP 302"),
        (404, {"Content-Type": "text/plain"}, "HTTP 404: no hook at /…/T0/…"),
        (None, {}, "no answer within 0.5 s"),
    ],
)
def test_only_a_2xx_is_a_delivery(send, hook, status, headers, problem):
    hook.status, hook.reply_headers = status, headers
    hook.reply = b"no hook at /services/T0/hidden-part"
    with pytest.raises(DeliveryError) as caught:
        send(webhook=hook.url, timeout=10 if status else 0.5)
    assert str(caught.value) == problem


def test_a_receiver_may_ask_for_a_pause(send, hook):
    hook.status, hook.reply_headers = 429, {"Retry-After": "7"}
    with pytest.raises(DeliveryError) as caught:
        send(slack=hook.url)
    assert caught.value.retry_after == 7


@pytest.mark.parametrize(
    ("tables", "problem"),
    [
        ([{}], r"notify\[1\]: give exactly one of"),
        ([{"webhook": LOCAL, "slack": LOCAL}], "exactly one"),
        ([{"webhok": LOCAL}], 'did you mean "webhook"'),
        ([{"webhook": "127.0.0.1/hidden-part"}], r"notify\[1\].webhook: write a whole URL"),
        ([{"webhook": "http://[hidden-part"}], "write a whole URL"),
        ([{"slack": "$UNSET_URL"}], "UNSET_URL is not set"),
        ([{"webhook": LOCAL, "secret_env": "UNSET_SECRET"}], "UNSET_SECRET is not set"),
        ([{"webhook": LOCAL, "secret_env": "whsec_hidden-part"}], "not its value"),
        ([{"webhook": LOCAL, "secret_env": "BROKEN"}], "not base64"),
        ([{"webhook": LOCAL, "level": "green"}], "level"),
        ([{"webhook": LOCAL, "hold": "soon"}], "hold: write a number and its unit"),
        ([{"webhook": LOCAL, "timeout": 0}], "timeout: it must be from"),
        ([{"alertmanager": LOCAL, "remind": "4h"}], "remind: it must be from 1 to 1,800"),
        ([{"command": "notify-send hello"}], "command"),
        ([{"webhook": LOCAL}, {"webhook": LOCAL, "level": "amber"}], "give each its own name"),
    ],
)
def test_a_mistake_in_the_settings_is_named_without_the_secret(
    configure, monkeypatch, tables, problem
):
    monkeypatch.setenv("BROKEN", "whsec_hidden-part")
    configure(*tables)
    with pytest.raises(WirevetError, match=problem) as caught:
        NotifySettings.of(Settings.load())
    assert "hidden-part" not in str(caught.value)


def test_only_those_who_send_need_the_secret(configure):
    configure({"webhook": LOCAL, "secret_env": "UNSET_SECRET"})
    assert run("check", stdin=b'{"hindsight_credit": 1}').returncode == 0
    done = run("serve", "--listen", "127.0.0.1:0")
    assert (done.returncode, "UNSET_SECRET is not set" in done.err) == (2, True)


def test_the_test_command_tries_every_receiver(configure, hook, new_hook):
    ping = new_hook()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        dead = {"slack": f"http://127.0.0.1:{closed.getsockname()[1]}/hidden-part", "name": "chat"}
        configure({"webhook": hook.url}, dead, top=f'[ping]\nurl = "{ping.url}"')
        done = run("notify", "test")
    assert done.returncode == 1 and "hidden-part" not in done.out + done.err
    assert sorted(done.out.splitlines()) == [
        "FAILED  chat: cannot connect: Connection refused",
        f"sent    the ping to 127.0.0.1:{ping.server_port}",
        f"sent    webhook 127.0.0.1:{hook.server_port}",
    ]
    assert hook.bodies()[0]["test"] and len(ping.taken) == 1
    assert run("notify", "test", "webhook").returncode == 0


def test_durations():
    texts = {"90s": 90, "1h30m": 5400, " 2 hours ": 7200, "1.5H": 5400, "1 d 5 min": 86700}
    assert {text: parse_duration(text) for text in texts} == texts
    assert [duration_text(x) for x in (-1, 59, 5400, 86700)] == ["0 s", "59 s", "1 h 30 min", "1 d"]
    for text in ("", "2", "h", "-2h", "1,5h", "2h30", "1M", "1y", "1e3s", "1h" * 99):
        with pytest.raises(ValueError, match="its unit"):
            parse_duration(text)
