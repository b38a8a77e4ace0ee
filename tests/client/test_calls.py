import math
import os
import subprocess
import sys

import pytest

from wirevet_client import Client, ClientError, Counts

REWARD = "telemetry.reward"
GOOD = {"hindsight_credit": 0.125}
BAD = {"hindsight_credit": -1}


def credit_samples(client):
    indicator = client.health()["indicators"].get("hindsight_credit_rate")
    return indicator["samples"] if indicator else 0


@pytest.mark.parametrize(
    "message", [GOOD, '{"hindsight_credit": 0.125}', b'{"hindsight_credit":\n0.125}']
)
def test_a_good_message_is_accepted_with_its_values(connect, service, message):
    verdict = connect(service.address).validate(message, REWARD)
    assert (verdict.status, verdict.contract, verdict.findings) == ("accepted", REWARD, [])
    assert verdict.values["hindsight_credit"] == 0.125


def test_a_bad_message_is_a_verdict_and_no_error(connect, service):
    client = connect(service.address, contract=REWARD)
    for message, code in [
        (BAD, "out_of_range"),
        ({"hindsight_credit": math.nan}, "non_finite"),
        (b"\xff{", "invalid_json"),
    ]:
        verdict = client.validate(message)
        assert (verdict.status, verdict.findings[0].code) == ("rejected", code)


def test_a_batch_returns_the_verdicts_with_findings_or_all(connect, service):
    client = connect(service.address, contract=REWARD)
    result = client.validate_batch(iter([GOOD, BAD, GOOD]))
    assert result.counts == Counts(accepted=2, rejected=1)
    assert [verdict.line for verdict in result.verdicts] == [2]
    assert (result.stream, result.health, result.duplicate) == (None, None, False)
    assert len(client.validate_batch([GOOD, BAD, GOOD], all_verdicts=True).verdicts) == 3


def test_a_whole_stream_has_its_own_verdict_and_health(connect, service):
    call = {"type": "tool_code", "name": "read_file", "args": {}}
    result = connect(service.address).validate_batch([call], "llm", whole_stream=True)
    assert result.stream.contract == "llm.mind-gemini"
    assert result.health["indicators"]["stream_validity"]["value"] == 1


def test_dry_runs_and_repeated_batches_are_not_recorded(connect, service):
    client = connect(service.address, contract=REWARD, source="trainer")
    client.validate(GOOD, dry_run=True)
    first, second = (client.validate_batch([GOOD], batch_id="only-once") for _ in range(2))
    assert (first.duplicate, second.duplicate) == (False, True)
    assert credit_samples(client) == 1
    assert client.health()["indicators"]["hindsight_credit"]["source"] == "trainer"


def test_a_message_above_the_default_grpc_limit_gets_through(connect, service):
    assert connect(service.address).validate({**GOOD, "note": "x" * 5_000_000}, REWARD)


def test_watching_gives_the_present_then_changes_then_an_error(connect, service):
    client = connect(service.address)
    updates = client.watch_health()
    assert next(updates)["level"] == "unknown"
    client.validate(GOOD, REWARD)
    assert next(updates)["indicators"]["hindsight_credit"]["value"] == 0.125
    service.stop()
    with pytest.raises(ClientError) as raised:
        while True:
            next(updates)
    assert raised.value.retryable


def test_contracts_can_be_listed_and_read(connect, service):
    client = connect(service.address)
    listed = {contract.name: contract for contract in client.contracts()}
    assert listed["solver.complete"].versions == [1]
    assert "search_health" in listed["solver.complete"].indicators
    assert "contract.toml" in client.contract("solver.complete").files


def test_an_unknown_contract_is_not_worth_a_retry(connect, service):
    with pytest.raises(ClientError, match=rf"{service.address}.*no\.such") as raised:
        connect(service.address).validate(GOOD, "no.such")
    assert (raised.value.code, raised.value.retryable) == ("NOT_FOUND", False)


def test_a_dead_service_gives_one_sentence(connect, dead_address):
    with pytest.raises(ClientError) as raised:
        connect(dead_address).health()
    assert (raised.value.code, raised.value.retryable) == ("UNAVAILABLE", True)
    assert str(raised.value) == (
        f"The wirevet service at {dead_address} is unavailable: Connection refused."
    )


def test_a_frozen_service_is_an_error_and_no_hang(connect, frozen_address):
    client = connect(frozen_address, timeout=0.2)
    for call in (client.health, lambda: next(client.watch_health())):
        with pytest.raises(ClientError, match=frozen_address) as raised:
            call()
        assert raised.value.retryable


def test_a_closed_client_says_so(connect, dead_address):
    client = connect(dead_address)
    client.close()
    with pytest.raises(ClientError, match="is closed"):
        client.validate(GOOD)


def test_one_message_is_not_mistaken_for_a_batch(connect, dead_address):
    with pytest.raises(TypeError, match="use validate"):
        connect(dead_address).validate_batch(GOOD)


@pytest.mark.parametrize("timeout", [0, -1, math.nan, math.inf])
def test_a_senseless_timeout_is_refused(dead_address, timeout):
    with pytest.raises(ValueError, match="timeout"):
        Client(dead_address, timeout=timeout)


def test_a_proxy_in_the_environment_does_not_capture_loopback(service, dead_address):
    script = f"import wirevet_client as w; print(w.Client({service.address!r}).health()['level'])"
    environment = {**os.environ, "grpc_proxy": f"http://{dead_address}"}
    environment.update(no_proxy="", no_grpc_proxy="")
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"unknown\n"
