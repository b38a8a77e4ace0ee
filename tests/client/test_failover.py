import pytest

from support import lines, run, say
from wirevet_client import Client, ClientError

RETRY_AFTER = [("retry-after-ms", "20")]


def test_every_kind_of_call_finds_the_live_address(connect, service, dead_address):
    def fresh():
        return connect([dead_address, service.address])

    assert fresh().validate({"hindsight_credit": 0.5})
    with fresh().stream("llm") as stream:
        stream.send(say())
    assert stream.result.counts.accepted == 1
    assert stream.result.health["level"] == "green"
    assert "hindsight_credit" in next(fresh().watch_health())["indicators"]
    poster = fresh()
    poster.post({"hindsight_credit": 0.5})
    assert poster.flush(60) and poster.stats.accepted == 1


def test_commands_take_several_addresses(service, dead_address):
    both = ("--server", f"{dead_address}, {service.address}")
    assert run("send", *both, stdin=lines(say())).returncode == 0
    assert run("doctor", *both).returncode == 0
    assert "HOST:PORT" in run("send", "--server", f"{service.address},").err


@pytest.mark.parametrize("refusal", ["UNAVAILABLE", "RESOURCE_EXHAUSTED"])
def test_a_batch_keeps_its_id_and_the_client_stays_where_it_was_answered(connect, replica, refusal):
    failing, working = replica(refusal, RETRY_AFTER), replica()
    client = connect(f"{failing.address},{working.address}")
    client.validate_batch([b"1"])
    client.validate_batch([b"1"])
    first, second = (each.batch_id for each in working.taken)
    assert [each.batch_id for each in failing.offered] == [first]
    assert first and second and first != second

    failing.refusal, working.refusal = None, "UNAVAILABLE"
    assert client.validate_batch([b"2"]).counts.accepted == 1


def test_none_of_a_run_goes_to_a_replica_that_refuses_it(connect, replica, frozen_address):
    failing, working = replica("UNAVAILABLE"), replica()
    with connect([frozen_address, failing.address, working.address], timeout=1).stream() as stream:
        stream.write(b"all of it")
    assert (b"".join(failing.streamed), b"".join(working.streamed)) == (b"", b"all of it")


def test_an_open_stream_does_not_move(connect, replica):
    first, second = replica(), replica()
    client = connect([first.address, second.address])
    with pytest.raises(ClientError, match=first.address), client.stream() as stream:
        while not any(first.streamed):
            stream.write(b"x")
        first.refusal = "UNAVAILABLE"
        stream.write(b"x")
    assert second.streamed == []


def test_a_stream_can_be_closed_while_it_is_opening(frozen_address, replica):
    working = replica()
    with Client([frozen_address, working.address], timeout=600) as client:
        client.stream().close()
    assert working.streamed == []


@pytest.mark.parametrize("refusal", ["NOT_FOUND", "UNAUTHENTICATED", "RESOURCE_EXHAUSTED"])
def test_a_refusal_that_any_replica_would_repeat_is_final(connect, replica, refusal):
    first, second = replica(refusal), replica()
    with pytest.raises(ClientError) as raised:
        connect([first.address, second.address]).validate(b"1")
    assert (raised.value.code, raised.value.retryable, second.offered) == (refusal, False, [])


def test_when_all_fail_the_error_names_each_and_says_when_to_retry(connect, replica, dead_address):
    busy = replica("RESOURCE_EXHAUSTED", RETRY_AFTER)
    with pytest.raises(ClientError, match=f"{dead_address}.*{busy.address}") as raised:
        connect([dead_address, busy.address]).validate(b"1")
    assert (raised.value.retryable, raised.value.retry_after) == (True, 0.02)


def test_posted_messages_wait_out_a_rate_limit(start_service):
    service = start_service("--max-rate", 1000)
    with Client(service.address, contract="telemetry.reward") as client:
        for _ in range(2100):
            client.post({"hindsight_credit": 0.5})
        assert client.flush(60)
    assert client.stats.accepted == 2100


@pytest.mark.parametrize("address", ["", [], "a:1,,b:2"])
def test_an_empty_address_is_refused(address):
    with pytest.raises(ValueError, match="HOST:PORT"):
        Client(address)
