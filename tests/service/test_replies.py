"""A reply fits its caller's limit, and says what it left out."""

import asyncio

import pytest

from support import lines
from wirevet.model.health import Health
from wirevet.model.verdicts import Counts, Finding, StreamVerdict, Verdict
from wirevet.server.calls import Outcome
from wirevet.server.replies import DEFAULT_REPLY_BYTES, HealthReply, batch_reply, stream_replies
from wirevet_client.v1 import validation_pb2 as pb

FAULT = Finding("wrong_type", "error", "/" + "é" * 200, "x" * 200)


def outcome(verdicts, stream_findings=None):
    counts = Counts(rejected=len(verdicts))
    whole = None if stream_findings is None else StreamVerdict(counts, stream_findings, {}, "c")
    return Outcome(counts, verdicts, whole, Health())


def rejected(count, findings):
    return [
        Verdict("rejected", [FAULT] * findings, {}, "c" * 60, 2**32 - 1, 2**40 + n)
        for n in range(count)
    ]


def real_findings(*holders):
    return sum(x.code != "details_omitted" for holder in holders for x in holder.findings)


@pytest.mark.parametrize(("count", "findings"), [(10_000, 2), (3, 4000), (1, 8000)])
def test_every_verdict_keeps_its_status_and_what_is_left_out_is_counted(count, findings):
    reply = batch_reply(outcome(rejected(count, findings), [FAULT] * 5000), DEFAULT_REPLY_BYTES)
    assert reply.ByteSize() <= DEFAULT_REPLY_BYTES
    assert [x.status for x in reply.verdicts] == [pb.STATUS_REJECTED] * count
    kept = real_findings(*reply.verdicts, reply.stream)
    assert kept and kept + reply.findings_omitted == count * findings + 5000
    for holder in (reply.verdicts[-1], reply.stream):
        notice = holder.findings[-1]
        assert (notice.code, notice.severity) == ("details_omitted", pb.SEVERITY_ERROR)
    assert reply.verdicts[-1].findings[-1].message.endswith(f"{findings:,} findings")


def test_values_that_do_not_fit_are_counted():
    verdicts = [Verdict("accepted", [], {"text": "x" * 3_000_000, "n": n}) for n in range(2)]
    reply = batch_reply(outcome(verdicts), DEFAULT_REPLY_BYTES)
    assert (reply.values_omitted, reply.findings_omitted) == (2, 0)
    assert [len(x.values_json) > 100 for x in reply.verdicts] == [True, False]
    assert reply.verdicts[1].findings[0].severity == pb.SEVERITY_INFO


def test_a_stream_splits_its_verdicts_and_acknowledges_with_the_last():
    replies = stream_replies(outcome(rejected(500, 20), [FAULT] * 10_000), 5, 9)
    assert max(x.ByteSize() for x in replies) <= DEFAULT_REPLY_BYTES
    assert sum(real_findings(*x.verdicts) for x in replies) == 10_000
    assert [x.acknowledged_bytes for x in replies] == [5] * (len(replies) - 1) + [9]
    assert replies[-1].stream.findings[-1].code == "details_omitted"


def test_a_plain_grpc_client_gets_an_answer_to_a_recorded_batch(stub):
    message = lines({"type": "complete", "metrics": {"searchHealth": {"searchHealthVersion": 1}}})
    request = pb.ValidateRequest(contract="solver.complete", raw_messages=[message] * 8000)
    reply = stub.Validate(request)
    assert reply.counts.rejected == len(reply.verdicts) == 8000
    each = len(reply.verdicts[0].findings)
    assert 0 < reply.findings_omitted == 8000 * each - real_findings(*reply.verdicts)


def test_health_is_encoded_once_for_all_who_ask():
    async def ask():
        reply, green = HealthReply(), Health("green")
        same = await asyncio.gather(*(reply.encoded(green) for _ in range(3)))
        return same, await reply.encoded(Health("red"))

    same, changed = asyncio.run(ask())
    assert same[0] is same[1] is same[2]
    levels = [pb.WatchHealthResponse.FromString(x).health.level for x in (same[0], changed)]
    assert levels == [pb.LEVEL_GREEN, pb.LEVEL_RED]
