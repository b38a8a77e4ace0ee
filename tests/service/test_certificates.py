"""Certificates are renewed without a restart, and their expiry shows in health."""

import ipaddress
import ssl
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import grpc
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support import WITH_HTTP, eventually
from wirevet.model.errors import WirevetError
from wirevet.server.own_health import OwnHealth
from wirevet.server.tls import Tls
from wirevet_client.v1 import validation_pb2 as pb
from wirevet_client.v1.validation_pb2_grpc import ValidationServiceStub

CERT, KEY, CA = Path("cert.pem"), Path("key.pem"), Path("ca.pem")
PEM, DAY = serialization.Encoding.PEM, 86400


def issue(name, days, starts_in=-1):
    """Writes NAME.crt and NAME.key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    dates = now + timedelta(days=starts_in), now + timedelta(days=days)
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, *dates)
    certificate = builder.add_extension(loopback, critical=False).sign(key, hashes.SHA256())
    Path(f"{name}.crt").write_bytes(certificate.public_bytes(PEM))
    plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    Path(f"{name}.key").write_bytes(key.private_bytes(PEM, *plain))
    return read(f"{name}.crt")


def read(name):
    return Path(name).read_bytes()


def install(name):
    CERT.write_bytes(read(f"{name}.crt"))
    KEY.write_bytes(read(f"{name}.key"))


def indicators(service, trusted, client):
    """Over a new connection of each protocol; None for one that is refused."""
    context = ssl.create_default_context(cafile=f"{trusted}.crt")
    context.load_cert_chain(f"{client}.crt", f"{client}.key")
    try:
        over_http = set(service.fetch("/health.json", tls=context).json["indicators"])
    except OSError:
        over_http = None
    files = (f"{trusted}.crt", f"{client}.key", f"{client}.crt")
    keys = grpc.ssl_channel_credentials(*map(read, files))
    with grpc.secure_channel(service.address, keys, [("grpc.enable_http_proxy", 0)]) as channel:
        try:
            reply = ValidationServiceStub(channel).GetHealth(pb.GetHealthRequest(), timeout=20)
        except grpc.RpcError:
            return over_http, None
    return over_http, set(reply.health.indicators)


def test_renewed_files_are_picked_up_and_broken_ones_change_nothing(start_service):
    for name, days in (("old", 2), ("new", 90), ("alice", 90), ("bob", 90)):
        issue(name, days)
    install("old")
    CA.write_bytes(read("alice.crt"))
    files = ("--tls-cert", CERT, "--tls-key", KEY, "--tls-client-ca", CA)
    service = start_service(*WITH_HTTP, *files)
    assert indicators(service, "old", "alice") == ({"certificate_expiry"},) * 2

    CERT.write_bytes(read("new.crt"))  # without its key
    both = {"certificate_expiry", "certificate_reload"}
    eventually(lambda: indicators(service, "old", "alice") == (both, both))

    install("new")
    CA.write_bytes(read("bob.crt"))
    eventually(lambda: indicators(service, "new", "bob") == (set(), set()))
    assert indicators(service, "old", "bob") == indicators(service, "new", "alice") == (None, None)


def expiry(tls, in_days):
    own = OwnHealth(lambda: None)
    tls.report_expiry(own, time.time() + in_days * DAY)
    return next(((each.level, each.reason) for each in own.readings), (None, ""))


def test_a_certificate_turns_amber_and_then_red():
    issue("leaf", 30)
    install("leaf")
    tls = Tls(CERT, KEY, None)
    assert [expiry(tls, days)[0] for days in (0, 15, 17, 31)] == [None, None, "amber", "red"]
    assert expiry(tls, 17)[1].startswith("the certificate cert.pem expires at 2")
    assert expiry(Tls(CERT, KEY, None, warn_days=1), 17)[0] is None


def test_issuers_and_client_authorities_count_too():
    issue("leaf", 90)
    install("leaf")
    CA.write_bytes(issue("retiring", 1) + issue("current", 40))
    assert [expiry(Tls(CERT, KEY, CA), days)[0] for days in (2, 30, 41)] == [None, "amber", "red"]
    CERT.write_bytes(read("leaf.crt") + issue("issuer", 5))
    level, reason = expiry(Tls(CERT, KEY, None), 6)
    assert (level, reason.startswith("an issuer in cert.pem expired at")) == ("amber", True)


def test_a_certificate_that_is_not_yet_valid_is_refused():
    issue("early", 30, starts_in=1)
    install("early")
    with pytest.raises(WirevetError, match="not yet valid"):
        Tls(CERT, KEY, None)
