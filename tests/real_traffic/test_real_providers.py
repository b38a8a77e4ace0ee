"""Recorded replies of model APIs, against what the official SDKs make of them."""

import json
import random

from proxy_support import JSON, SSE, Mock, Proxy
from wirevet.contracts.catalog import Catalog
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.model.ending import Ending

ENDINGS = {"stream_failed": "error", "reply_refused": "refusal", "reply_truncated": "truncated"}


def rows(folder):
    found = [json.loads(each) for each in (folder / "expected.jsonl").read_text().splitlines()]
    assert found
    return [(each, (folder / each["file"]).read_bytes()) for each in found]


def vet(pieces, request=None):
    selector = Catalog().choose(None)
    session = Session(selector, Options(tools=selector.request_tools(request)))
    verdicts = [each for piece in pieces for each in session.feed(piece, 0)]
    rest, whole = session.finish(Ending(), 0)
    return [each for verdict in (*verdicts, *rest, whole) for each in verdict.findings], whole


def test_every_reply_has_its_dialect_ending_calls_and_tokens(traffic):
    tools = json.loads((traffic / "provider/request-tools.json").read_text())
    for row, data in rows(traffic / "provider"):
        findings, whole = vet([data], {"tools": tools.get(row["file"])})
        codes = {each.code for each in findings}
        assert {
            "file": row["file"],
            "dialect": whole.contract.removeprefix("llm."),
            "ending": next((ENDINGS[each] for each in ENDINGS if each in codes), "complete"),
            "events": whole.counts.accepted - row["done_marker"],
            "input_tokens": whole.values.get("input_tokens"),
            "output_tokens": whole.values.get("output_tokens"),
        }.items() <= row.items(), row["file"]
        assert whole.values["tool_calls"] == len(row["tool_calls"]), row["file"]
        is_broken = not all(each["parses"] for each in row["tool_calls"])
        assert ("tool_arguments_invalid" in codes) == is_broken, row["file"]
        errors = {each.code for each in findings if each.severity == "error"}
        assert errors == ({"stream_failed"} if row["ending"] == "error" else set()), row["file"]
        if row["ending"] == "complete" and row["sdk_error"]:
            assert "sdk_incompatible" in codes, row["file"]


def test_a_reply_is_judged_alike_wherever_it_is_cut(traffic):
    for row, data in rows(traffic / "provider"):
        cuts = sorted(random.Random(0).sample(range(len(data)), 50))
        pieces = [data[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
        assert vet(pieces) == vet([data]), row["file"]


def test_reported_faults_are_found_and_legal_oddities_pass(traffic):
    for row, data in rows(traffic / "provider/cases"):
        findings, whole = vet([data])
        assert whole.contract == row["contract"], row["file"]
        assert {each.code for each in findings} >= set(row["codes"]), row["file"]
        assert row["codes"] or {each.severity for each in findings} == {"info"}, row["file"]


def test_the_proxy_passes_every_reply_and_finds_what_check_does(traffic, tmp_path):
    replies, expected = rows(traffic / "provider"), []
    with Mock() as mock:
        proxy = Proxy(tmp_path, mock.url)
        try:
            for number, (row, data) in enumerate(replies, 1):
                mock.reply(
                    data, SSE if row["framing"] == "sse" else JSON, row["http_status"] or 200
                )
                gemini = row["dialect"] == "gemini"
                assert proxy.call("/m:streamGenerateContent" if gemini else "/any").body == data
                expected += [(number, e.code) for e in vet([data])[0] if e.severity != "info"]
            proxy.stop()
        finally:
            proxy.discard()
    words = [line.split() for line in proxy.log.splitlines()]
    assert {(int(each[2].split(":")[0]), each[4][:-1]) for each in words} == set(expected)
    assert proxy.indicators()["stream_completion"]["level"] != "unknown"
