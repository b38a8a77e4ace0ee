import json
import shutil
import subprocess
import sys
from pathlib import Path

import grpc
import pytest

from support import Service, lines, run, say
from wirevet_client import Client, ClientError

TOKEN = "s3cret-0123456789"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    folder = tmp_path_factory.mktemp("credentials")
    for name in ("server", "client"):
        command = f"""openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes
            -subj /CN={name} -addext subjectAltName=IP:127.0.0.1
            -out {name}.crt -keyout {name}.key"""
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    (folder / "tokens").write_text(f"{TOKEN} read write\n")
    return folder


@pytest.fixture(scope="module")
def guarded(folder):
    service = Service(
        folder,
        *("--token-file", folder / "tokens", "--tls-client-ca", folder / "client.crt"),
        *("--tls-cert", folder / "server.crt", "--tls-key", folder / "server.key"),
    )
    yield service
    service.kill()


@pytest.fixture
def mutual(folder):
    return {
        "tls_ca": folder / "server.crt",
        "tls_client_cert": folder / "client.crt",
        "tls_client_key": folder / "client.key",
    }


def test_every_kind_of_call_carries_the_token_over_mutual_tls(connect, guarded, mutual):
    client = connect(guarded.address, token=f"{TOKEN}\n", contract="llm", **mutual)
    assert client.validate(say())
    with client.stream() as stream:
        stream.send(say())
    assert "stream_validity" in next(client.watch_health())["indicators"]
    client.post(say())
    assert client.flush(60) and client.stats.accepted == 1


def test_the_token_comes_from_the_environment_unless_given(guarded, mutual, monkeypatch):
    monkeypatch.setenv("WIREVET_TOKEN", TOKEN)
    with Client(guarded.address, **mutual) as client:
        assert client.contracts()
        assert TOKEN not in repr(client) + repr(vars(client))
    with (
        Client(guarded.address, token="", **mutual) as client,
        pytest.raises(ClientError) as raised,
    ):
        client.contracts()
    assert (raised.value.code, raised.value.retryable) == ("UNAUTHENTICATED", False)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ([], "is unavailable"),
        (["tls_ca"], "is unavailable"),
        (["tls_client_cert", "tls_client_key"], "is not one that is trusted"),
    ],
)
def test_nothing_gets_through_without_tls_trust_and_a_certificate(guarded, mutual, given, cause):
    client = Client(guarded.address, token=TOKEN, **{name: mutual[name] for name in given})
    with client, pytest.raises(ClientError, match=cause):
        client.health()


def test_tls_never_falls_back_to_plain_text(replica):
    plain = replica()
    with Client(plain.address, tls=True) as client, pytest.raises(ClientError):
        client.validate(b"1")
    assert plain.offered == []


def test_a_token_that_is_quoted_back_stays_out_of_the_error(connect, mock_service):
    def quote(request, context):
        header = dict(context.invocation_metadata())["authorization"]
        context.abort(grpc.StatusCode.UNAUTHENTICATED, f"bad header {header}")

    with pytest.raises(ClientError, match=r"bad header Bearer \*\*\*\.$"):
        connect(mock_service(GetHealth=quote), token=TOKEN).health()


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"token": "s3cret word"}, "^the token must be one word of printable ASCII$"),
        ({"tls_ca": "absent"}, "cannot read the TLS file absent"),
        ({"tls_ca": "tokens"}, "holds no PEM certificate"),
        ({"tls_client_cert": "client.crt"}, "together"),
        ({"tls_client_cert": "client.crt", "tls_client_key": "server.key"}, "its unencrypted key"),
    ],
)
def test_mistakes_are_found_at_once(folder, dead_address, monkeypatch, settings, problem):
    monkeypatch.chdir(folder)
    with pytest.raises(ValueError, match=problem):
        Client(dead_address, **settings)


def test_the_commands_get_in_and_keep_the_token_from_the_agent(guarded, mutual, monkeypatch):
    server = ("--server", guarded.address)
    flags = [f"--{name.replace('_', '-')}={path}" for name, path in mutual.items()]
    refused = run("send", *server, *flags, stdin=lines(say()))
    assert (refused.returncode, "needs a bearer token" in refused.err) == (2, True)
    assert "WIREVET_TOKEN" in refused.err
    assert "Try --tls" in run("incidents", *server).err
    assert "authority with --tls-ca" in run("incidents", *server, "--tls").err

    monkeypatch.setenv("WIREVET_TOKEN", TOKEN)
    Path("wirevet.toml").write_text("".join(f'{key} = "{path}"\n' for key, path in mutual.items()))
    script = f"import os; assert 'WIREVET_TOKEN' not in os.environ; print({json.dumps(say())!r})"
    for command in ("watch", "probe"):
        done = run(command, *server, "--source", command, "--", sys.executable, "-c", script)
        assert (done.returncode, done.err) == (0, "")
    health = json.loads(run("doctor", *server, "--format", "json").out)
    assert {"watch", "probe"} <= health["indicators"]["api_connectivity"]["sources"].keys()
