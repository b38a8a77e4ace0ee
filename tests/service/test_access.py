"""Tokens and TLS, over both protocols."""

import queue
import shutil
import ssl
import subprocess
from base64 import b64encode
from pathlib import Path

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from support import WITH_HTTP, Service, eventually, lines, run, solve
from wirevet._listening import Address
from wirevet.model.errors import WirevetError
from wirevet.server.tls import Tls
from wirevet_client.v1 import validation_pb2 as pb
from wirevet_client.v1.validation_pb2_grpc import ValidationServiceStub

MESSAGE = lines(solve())
OVER_HTTP = {"OK": 200, "UNAUTHENTICATED": 401, "PERMISSION_DENIED": 403}
Step = pb.ValidateStreamRequest


def bearer(token):
    return [("authorization", f"Bearer {token}")] if token else []


def status(call):
    try:
        call()
    except grpc.RpcError as error:
        assert "s3cret" not in error.details()
        return error.code().name
    return "OK"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    (folder / "tokens").write_text("s3cret-r read\ns3cret-w write:solver-*\n")
    (folder / "wirevet.toml").write_text('[serve]\ntoken_file = "tokens"\n')
    service = Service(folder, *WITH_HTTP, "--config", folder / "wirevet.toml")
    yield service
    service.kill()
    assert "s3cret" not in service.log.read_text()


@pytest.mark.parametrize(
    ("token", "source", "dry_run", "expected"),
    [
        (None, "solver-1", False, "UNAUTHENTICATED"),
        (None, "solver-1", True, "UNAUTHENTICATED"),
        ("s3cret-x", "solver-1", False, "UNAUTHENTICATED"),
        ("s3cret-r", "solver-1", False, "PERMISSION_DENIED"),
        ("s3cret-w", "trainer", False, "PERMISSION_DENIED"),
        ("s3cret-w", "", False, "PERMISSION_DENIED"),
        ("s3cret-w", "solver-1", False, "OK"),
        ("s3cret-r", "trainer", True, "OK"),
    ],
)
def test_every_way_to_write_has_the_same_rules(guarded, connect, token, source, dry_run, expected):
    stub, metadata = ValidationServiceStub(connect(guarded)), bearer(token)
    how = {"source": source, "dry_run": dry_run}
    batch = pb.ValidateRequest(raw_messages=[MESSAGE], **how)
    steps = [Step(start=pb.StreamStart(**how)), Step(data=MESSAGE), Step(end=pb.StreamEnd())]
    assert status(lambda: stub.Validate(batch, metadata=metadata)) == expected
    assert status(lambda: list(stub.ValidateStream(iter(steps), metadata=metadata))) == expected
    assert guarded.post(MESSAGE, metadata, **how).status == OVER_HTTP[expected]
    assert guarded.post(MESSAGE, metadata, batch_id="b", **how).status == OVER_HTTP[expected]
    health = guarded.fetch("/health.json", headers=bearer("s3cret-r")).json
    assert {each["source"] for each in health["indicators"].values()} <= {"solver-1"}


@pytest.mark.parametrize(
    ("token", "expected"),
    [(None, "UNAUTHENTICATED"), ("s3cret-w", "PERMISSION_DENIED"), ("s3cret-r", "OK")],
)
def test_everything_else_takes_the_right_to_read(guarded, connect, token, expected):
    stub = ValidationServiceStub(connect(guarded))

    def ask(method):
        named = {"name": "solver.complete"} if method.name == "GetContract" else {}
        request = getattr(pb, method.input_type.name)(**named)
        answer = getattr(stub, method.name)(request, metadata=bearer(token))
        return next(answer) if method.server_streaming else answer

    for method in pb.DESCRIPTOR.services_by_name["ValidationService"].methods:
        if method.name in ("AcceptDrift", "Mute", "Unmute"):  # these take the right to mute
            refusal = "PERMISSION_DENIED" if token else "UNAUTHENTICATED"
            assert status(lambda method=method: ask(method)) == refusal, method.name
        elif not method.name.startswith("Validate"):
            assert status(lambda method=method: ask(method)) == expected, method.name
    for path in ("/", "/page.js", "/status.json", "/feeds/drift.json", "/health.json", "/metrics"):
        assert guarded.fetch(path, headers=bearer(token)).status == OVER_HTTP[expected], path


def test_readiness_needs_no_token_and_reflection_needs_any(guarded, connect):
    channel = connect(guarded)
    ready = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    assert ready.status == ready.SERVING and guarded.fetch("/healthz").text == "ok\n"
    ask = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo
    request = reflection_pb2.ServerReflectionRequest(list_services="")
    assert status(lambda: list(ask(iter([request])))) == "UNAUTHENTICATED"
    (answer,) = ask(iter([request]), metadata=bearer("s3cret-w"))
    assert len(answer.list_services_response.service) == 6  # three of them are OTLP's


def test_a_browser_gives_the_token_as_a_password(guarded):
    assert 'Basic realm="wirevet"' in guarded.fetch("/").headers.get_all("WWW-Authenticate")
    for credentials, expected in ((b64encode(b"me:s3cret-r").decode(), 200), ("\xff=", 401)):
        assert (
            guarded.fetch("/", headers={"Authorization": f"Basic {credentials}"}).status == expected
        )


def test_a_malformed_request_does_not_put_its_token_in_the_log(guarded):
    assert guarded.fetch("/", headers=bearer("s3cret-r" * 2000)).status == 400
    assert "s3cret" not in guarded.log.read_text()


def test_a_withdrawn_token_stops_working_and_a_broken_edit_changes_nothing(start_service, connect):
    file = Path("tokens")
    file.write_text("old read write")
    service = start_service(*WITH_HTTP, "--token-file", file)
    stub, steps = ValidationServiceStub(connect(service)), queue.Queue()
    watch = stub.WatchHealth(pb.WatchHealthRequest(), metadata=bearer("old"))
    stream = stub.ValidateStream(iter(steps.get, None), metadata=bearer("old"))
    steps.put(Step(data=MESSAGE))
    assert next(stream).counts.accepted == 1

    def health(token):
        return service.fetch("/health.json", headers=bearer(token))

    file.write_text("s3cret raed")
    eventually(lambda: "token_reload" in health("old").text)
    assert "s3cret" not in health("old").text + service.log.read_text()
    file.write_text("new read")
    eventually(lambda: health("new").status == 200 and "token_reload" not in health("new").text)
    steps.put(Step(data=MESSAGE))
    steps.put(None)
    assert status(lambda: list(stream)) == status(lambda: list(watch)) == "UNAUTHENTICATED"


@pytest.mark.parametrize(
    "addresses", [("--listen", "0.0.0.0:0"), ("--listen", "127.0.0.1:0", "--http", "[::]:0")]
)
def test_listening_beyond_loopback_without_tokens_is_refused(addresses):
    done = run("serve", *addresses)
    assert (done.returncode, done.err.count("\n")) == (2, 1) and "--insecure" in done.err
    assert list(Path().iterdir()) == []


def test_insecure_allows_it_with_a_warning(start_service):
    assert '"exposed"' in start_service("--listen", "0.0.0.0:0", "--insecure").log.read_text()


@pytest.mark.parametrize("host", ["localhost", "127.0.0.2", "[::1]"])
def test_what_counts_as_loopback(host):
    assert Address(host, 0, "--listen").is_loopback


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    folder = tmp_path_factory.mktemp("pem")
    for name in ("server", "client", "stranger"):
        command = (
            f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
        )
        command += f" -addext subjectAltName=IP:127.0.0.1 -out {name}.crt -keyout {name}.key"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


def test_an_expired_certificate_is_refused_at_start(pem):
    command = ["openssl", "x509", "-in", pem / "server.crt", "-signkey", pem / "server.key"]
    subprocess.run([*command, "-days", "-1", "-out", "old.crt"], check=True, capture_output=True)
    files = ["--tls-cert", "old.crt", "--tls-key", pem / "server.key"]
    done = run("serve", "--listen", "127.0.0.1:0", *files)
    assert (done.returncode, "certificate has expired" in done.err) == (2, True)


@pytest.mark.parametrize("is_mutual", [False, True])
def test_tls_covers_both_protocols(start_service, connect, pem, is_mutual):
    files = ["--tls-cert", pem / "server.crt", "--tls-key", pem / "server.key"]
    service = start_service(
        *WITH_HTTP, *files, *["--tls-client-ca", pem / "client.crt"] * is_mutual
    )

    def answers(channel, context):
        try:
            over_http = service.fetch("/healthz", tls=context).status == 200
        except OSError:
            over_http = False
        ask = ValidationServiceStub(channel).GetHealth
        return status(lambda: ask(pb.GetHealthRequest(), timeout=20)) == "OK", over_http

    assert answers(connect(service), None) == (False, False)
    for name in (None, "stranger", "client"):
        own = [pem / f"{name}.key", pem / f"{name}.crt"] if name else []
        context = ssl.create_default_context(cafile=pem / "server.crt")
        if own:
            context.load_cert_chain(*reversed(own))
        keys = grpc.ssl_channel_credentials(*(x.read_bytes() for x in (pem / "server.crt", *own)))
        with grpc.secure_channel(service.address, keys, [("grpc.enable_http_proxy", 0)]) as channel:
            assert answers(channel, context) == (name == "client" or not is_mutual,) * 2
    assert "Traceback" not in service.log.read_text()


@pytest.mark.parametrize(
    ("key", "authority", "problem"),
    [
        ("client.key", "client.crt", "not a certificate and its key"),
        ("absent.key", "client.crt", "cannot read"),
        ("server.key", "client.key", "holds no certificate"),
    ],
)
def test_a_wrong_file_is_named(pem, key, authority, problem):
    with pytest.raises(WirevetError, match=problem):
        Tls(pem / "server.crt", pem / key, pem / authority)


def test_half_of_tls_is_refused(pem):
    done = run("serve", "--listen", "127.0.0.1:0", "--tls-client-ca", pem / "client.crt")
    assert done.returncode == 2 and "--tls-cert and --tls-key" in done.err
