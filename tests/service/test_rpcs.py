import json
import queue

import grpc
import pytest
from google.protobuf import descriptor_pb2
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from support import ABSENT, eventually, lines, say, solve
from wirevet_client import Client, ClientError
from wirevet_client.v1 import validation_pb2 as pb
from wirevet_client.v1.validation_pb2_grpc import ValidationServiceStub

Step = pb.ValidateStreamRequest
START = Step(start=pb.StreamStart(contract="llm.mind-gemini"))
RESULT = {"type": "tool_result", "name": "x", "result": {}}


def batch(*messages, **fields):
    return pb.ValidateRequest(messages=map(json.dumps, messages), **fields)


def indicators(stub):
    return stub.GetHealth(pb.GetHealthRequest()).health.indicators


def codes(verdict):
    return [finding.code for finding in verdict.findings]


def test_a_batch_returns_counts_and_the_verdicts_with_findings(stub):
    request = batch(solve(), solve(hMin=ABSENT), {"type": "pong"}, contract="solver.complete")
    request.raw_messages.append(b'{"type": "\xff"}')
    reply = stub.Validate(request)
    assert reply.counts == pb.Counts(messages=4, accepted=1, rejected=2, ignored=1)
    assert [(each.line, codes(each)) for each in reply.verdicts] == [
        (2, ["partial_fields", "missing_field"]),
        (4, ["invalid_json"]),
    ]


def test_all_verdicts_carry_exact_values(stub):
    (verdict,) = stub.Validate(batch(solve(frontierPeak=2**64 + 1), all_verdicts=True)).verdicts
    assert (verdict.status, verdict.version) == (pb.STATUS_ACCEPTED, 1)
    assert json.loads(verdict.values_json)["frontierPeak"] == 2**64 + 1


def test_a_batch_may_mix_contracts(stub):
    reply = stub.Validate(
        batch(solve(), {"x": 1}, {"hindsight_credit": 0}, say(), all_verdicts=True)
    )
    contracts = [each.contract for each in reply.verdicts]
    assert contracts == ["solver.complete", "", "telemetry.reward", "llm.mind-gemini"]
    assert indicators(stub)["input_validity"].number == 0.75


def test_a_dry_run_and_an_empty_batch_leave_health_alone(stub):
    stub.Validate(batch(solve(), dry_run=True))
    assert codes(stub.Validate(batch(contract="llm.mind-gemini")).stream) == ["no_contract"]
    assert not indicators(stub)


def test_a_retried_batch_counts_once_for_each_source(stub):
    replies = [stub.Validate(batch(solve(), batch_id="1", source=each)) for each in "aab"]
    assert [each.duplicate for each in replies] == [False, True, False]
    assert [each.counts.accepted for each in replies] == [1, 1, 1]
    assert not stub.Validate(batch(solve(hMin=ABSENT), batch_id="1", source="a")).duplicate
    assert indicators(stub)["search_conformance"].samples == 2


def test_stream_rules_apply_only_to_a_whole_stream(stub):
    assert not stub.Validate(batch(RESULT)).verdicts
    reply = stub.Validate(batch(RESULT, whole_stream=True, end=pb.StreamEnd(exit_code=3)))
    assert codes(reply.verdicts[0]) == ["tool_result_orphan"]
    assert "stream_failed" in codes(reply.stream)
    assert indicators(stub)["stream_completion"].level == pb.LEVEL_RED


@pytest.mark.parametrize(
    ("request_", "code"),
    [
        (batch({}, contract="solver.compleet"), grpc.StatusCode.NOT_FOUND),
        (batch({}, source="x" * 201), grpc.StatusCode.INVALID_ARGUMENT),
        (batch({}, end=pb.StreamEnd()), grpc.StatusCode.INVALID_ARGUMENT),
        (batch(*[{}] * 10_001), grpc.StatusCode.RESOURCE_EXHAUSTED),
    ],
    ids=["contract", "source", "end", "size"],
)
def test_a_bad_request_is_an_rpc_error(stub, request_, code):
    with pytest.raises(grpc.RpcError) as raised:
        stub.Validate(request_)
    assert raised.value.code() == code


def test_a_stream_takes_bytes_cut_anywhere_and_acknowledges_them(stub):
    data = lines(say("é"), b"junk", say())
    steps = [Step(data=data[at : at + 7]) for at in range(0, len(data), 7)]
    replies = list(
        stub.ValidateStream(iter([*steps, Step(end=pb.StreamEnd(total_bytes=len(data)))]))
    )
    assert [verdict.line for reply in replies for verdict in reply.verdicts] == [2]
    assert [replies[0].acknowledged_bytes, replies[-1].acknowledged_bytes] == [7, len(data)]
    assert replies[-1].counts == pb.Counts(messages=3, accepted=2, rejected=1)
    assert indicators(stub)["stream_completion"].number == 1


@pytest.mark.parametrize("last", [[], [Step(end=pb.StreamEnd(total_bytes=1))]])
def test_a_stream_without_its_end_or_with_bytes_missing_is_unfinished(stub, last):
    *_, reply = stub.ValidateStream(iter([START, Step(data=lines(say())), *last]))
    assert "stream_unfinished" in codes(reply.stream)


def test_a_cancelled_stream_is_recorded_as_unfinished(stub):
    steps = queue.Queue()
    steps.put(Step(data=lines(say())))
    call = stub.ValidateStream(iter(steps.get, None))
    assert next(call).counts.accepted == 1
    call.cancel()
    steps.put(None)
    eventually(lambda: indicators(stub)["stream_completion"].level == pb.LEVEL_RED)


def test_an_idle_stream_is_ended(start_service, connect):
    stub = ValidationServiceStub(connect(start_service("--idle-limit", 0.5)))
    steps = queue.Queue()
    steps.put(Step(data=lines(say())))
    *_, reply = stub.ValidateStream(iter(steps.get, None))
    steps.put(None)
    assert "stalled" in reply.stream.findings[0].message


def test_a_client_says_that_its_run_idled_out(start_service):
    service = start_service("--idle-limit", 0.5)
    with (
        Client(service.address) as client,
        pytest.raises(ClientError, match=r"--idle-limit.*: 1\.") as raised,
        client.stream() as stream,
    ):
        stream.send(say())
        eventually(lambda: "stream_ended" in service.log.read_text())
        stream.send(say())
    assert not raised.value.retryable


def test_a_second_start_is_refused(stub):
    with pytest.raises(grpc.RpcError, match="first step"):
        list(stub.ValidateStream(iter([START, START])))


def test_watchers_get_the_present_and_then_each_change(stub):
    updates = stub.WatchHealth(pb.WatchHealthRequest(), timeout=30)
    assert next(updates).health.level == pb.LEVEL_UNKNOWN
    stub.Validate(batch(solve()))
    assert next(updates).health.level == pb.LEVEL_GREEN
    updates.cancel()


def test_contracts_can_be_listed_and_read(stub):
    listed = {each.name: each for each in stub.ListContracts(pb.ListContractsRequest()).contracts}
    assert list(listed["solver.complete"].versions) == [1]
    files = stub.GetContract(pb.GetContractRequest(name="solver.complete")).files
    assert "nodesExpanded" in json.loads(files["v1.schema.json"])["required"]


def test_every_advertised_method_can_be_described_and_is_implemented(service, connect):
    channel, ask = connect(service), reflection_pb2.ServerReflectionRequest

    def reflect(**question):
        stub = reflection_pb2_grpc.ServerReflectionStub(channel)
        (answer,) = stub.ServerReflectionInfo(iter([ask(**question)]))
        return answer

    for listed in reflect(list_services="").list_services_response.service:
        files = reflect(file_containing_symbol=listed.name).file_descriptor_response
        file = descriptor_pb2.FileDescriptorProto.FromString(files.file_descriptor_proto[0])
        [described] = [x for x in file.service if f"{file.package}.{x.name}" == listed.name]
        for method in described.method:
            full_name = f"{listed.name}.{method.name}"
            files = reflect(file_containing_symbol=full_name).file_descriptor_response
            assert method.name.encode() in files.file_descriptor_proto[0]
            call = channel.stream_stream(f"/{listed.name}/{method.name}")(iter([b""]))
            try:
                next(call)
            except grpc.RpcError as error:
                assert error.code().name in ("NOT_FOUND", "INVALID_ARGUMENT"), full_name
            call.cancel()
    unknown = reflect(file_containing_symbol="wirevet.v1.ValidationService.Nothing")
    assert unknown.HasField("error_response")
    listing = health_pb2_grpc.HealthStub(channel).List(health_pb2.HealthListRequest())
    assert set(listing.statuses) == {"", "wirevet.v1.ValidationService"}


def test_standard_health_and_reflection(service, connect):
    channel = connect(service)
    for name in ("", "wirevet.v1.ValidationService"):
        reply = health_pb2_grpc.HealthStub(channel).Check(
            health_pb2.HealthCheckRequest(service=name)
        )
        assert reply.status == reply.SERVING
    ask = reflection_pb2.ServerReflectionRequest
    listing, file = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo(
        iter([ask(list_services=""), ask(file_containing_symbol="wirevet.v1.ValidationService")])
    )
    assert "wirevet.v1.ValidationService" in [
        each.name for each in listing.list_services_response.service
    ]
    assert file.file_descriptor_response.file_descriptor_proto
