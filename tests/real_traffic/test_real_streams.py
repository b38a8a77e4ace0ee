import json

import wirevet
from support import codes, run, run_json

REFUSED = ("stream_failed", "missing_credentials")
BAD_RUNS = {
    "killed-mid-tool": ("stream_unfinished",),
    "interrupted": ("stream_unfinished",),
    "bad-model": ("stream_failed",),
    "rate-limit": ("stream_failed", "rate_limited"),
    "signed-out": REFUSED,
    "invalid-key": REFUSED,
    "missing-key": REFUSED,
}


def listed(folder):
    cases = [json.loads(line) for line in (folder / "expected.jsonl").read_text().splitlines()]
    assert cases
    return [(folder / case["file"], case) for case in cases]


def test_real_runs_are_detected_counted_and_called_what_they_are(traffic):
    for path, case in listed(traffic / "stream"):
        report = wirevet.check_stream(path)
        assert report.contract == f"llm.{case['dialect']}", path
        assert report.counts.accepted == report.counts.messages == case["lines"], path
        keys = ("tool_calls", "tool_results", "terminal", "input_tokens", "output_tokens")
        values = dict(report.values)
        if case["dialect"] == "claude-code":  # the list has the main loop's tokens alone
            values |= {key: values.get(f"main_{key}") for key in keys[-2:]}
        assert [values.get(key) for key in keys] == [case[key] for key in keys], path
        watched = {"unknown_event", "rule_error", "rate_limited", "stream_unfinished", *REFUSED}
        assert watched & set(codes(report)) == set(BAD_RUNS.get(path.stem, ())), path
        connectivity = report.health["indicators"]["api_connectivity"]["value"]
        if path.stem not in BAD_RUNS or BAD_RUNS[path.stem] == REFUSED:
            assert connectivity == ("ERROR" if path.stem in BAD_RUNS else "OK"), path


def test_real_runs_are_detected_without_their_first_event(traffic):
    for path, case in listed(traffic / "stream"):
        rest = path.read_bytes().partition(b"\n")[2]
        if rest.strip():
            assert wirevet.check_stream(b"noise\n" + rest).contract == f"llm.{case['dialect']}", (
                path
            )


def test_reported_faults(traffic):
    for path, case in listed(traffic / "stream/cases"):
        report = wirevet.check_stream(path)
        assert (report.contract, report.counts.rejected) == (case["contract"], case["rejected"]), (
            path
        )
        assert set(case["has"]) <= set(codes(report)), path
        assert not set(case["lacks"]) & set(codes(report)), path
        connectivity = report.health["indicators"]["api_connectivity"]["value"]
        assert case["api_connectivity"] in (None, connectivity), path


def test_check_send_and_watch_agree(traffic, service):
    def said(result):
        return [
            (f["line"], f["code"]) for f in result["findings"] if f["code"] != "credential_probe"
        ]

    for path, case in listed(traffic / "stream/cases"):
        checked = run_json("check", path)
        sent = run_json("send", path, "--server", service.address)
        where = ["--server", service.address, "--source", path.stem]
        watched = run("watch", *where, "--report", "-", "--format", "json", "--", "cat", path)
        assert watched.stdout == path.read_bytes()
        assert said(checked) == said(sent) == said(json.loads(watched.err)), path
        remote = run_json("doctor", "--server", service.address)["indicators"]
        for name in ("stream_validity", "stream_completion", "api_connectivity"):
            expected = checked["health"]["indicators"][name]["value"]
            assert remote[name]["sources"][path.stem]["value"] == expected, case
