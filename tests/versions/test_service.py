import asyncio
import json

import pytest

from support import WITH_HTTP, Service, codes, lines
from versions_support import SOLVER_MIGRATION, solve, write_solver_v2
from wirevet.model.verdicts import Counts, Verdict
from wirevet.server.calls import Outcome
from wirevet.server.replies import DEFAULT_REPLY_BYTES, batch_reply
from wirevet_client import AsyncClient, Client, ClientError

BIG = {"id": 2**70 + 1}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("versions")
    write_solver_v2(folder / "solver", SOLVER_MIGRATION.rpartition("down =")[0])
    service = Service(folder, "--contracts", folder / "solver", *WITH_HTTP)
    yield service
    service.discard()


def test_a_version_1_reader_is_served_and_the_producer_is_not_blamed(service):
    messages = [solve(2) | BIG, solve(1), solve(2, terminationReason="timeout")]
    with Client(service.address) as client:
        new, old, refused = client.validate_batch(messages, convert_to=1).verdicts
        assert (new.version, json.loads(new.converted)) == (2, solve(1) | BIG)
        assert json.loads(old.converted) == solve(1)
        assert (refused.status, refused.converted) == ("accepted", None)
        assert codes(refused) == ["not_convertible"]
        assert "not_convertible" not in json.dumps(client.health())
        assert client.validate(solve(1), dry_run=True).converted is None
        with pytest.raises(ClientError, match="has no version 0") as caught:
            client.validate(solve(1), "solver.complete", convert_to=0)
        assert caught.value.code == "NOT_FOUND"


def test_the_asyncio_client_and_a_message_that_a_worker_checks(service):
    heavy = {"trace": list(range(10_000))}

    async def convert():
        async with AsyncClient(service.address) as client:
            return await client.validate(solve(1) | heavy, convert_to=2, dry_run=True)

    assert json.loads(asyncio.run(convert()).converted) == solve(2, elapsedMs=0) | heavy


def test_over_http(service):
    [verdict] = service.post(lines(solve(2) | BIG), convert_to=1, dry_run=1).json["verdicts"]
    assert json.loads(verdict["converted"]) == solve(1) | BIG
    assert service.post(lines(solve(2)), convert_to="one").status == 400


def test_a_message_that_does_not_fit_in_the_reply_is_an_error():
    verdicts = [Verdict("accepted", converted=b"1" * 1_500_000, line=n) for n in (1, 2, 3)]
    reply = batch_reply(Outcome(Counts(3), verdicts), DEFAULT_REPLY_BYTES)
    assert [bool(each.converted_json) for each in reply.verdicts] == [True, True, False]
    assert reply.verdicts[2].findings[0].message.endswith("left out: the converted message")
