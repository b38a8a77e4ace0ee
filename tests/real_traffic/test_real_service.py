import json

from support import eventually, figures, run, run_json


def test_send_and_the_sink_agree_with_check(traffic, service):
    patterns = ("solver/*captured*.jsonl", "stream/mind-gemini/*.jsonl", "tele/events-generated*")
    paths = [path for pattern in patterns for path in sorted(traffic.glob(pattern))]
    local = run("check", *paths, "--format", "jsonl")
    remote = run("send", *paths, "--format", "jsonl", "--server", service.address, "--dry-run")
    assert list(map(json.loads, remote.out.splitlines())) == list(
        map(json.loads, local.out.splitlines())
    )
    assert remote.returncode == local.returncode

    for path in paths:
        expected = figures(run_json("check", path)["health"])
        sent = run_json("send", path, "--server", service.address, "--source", path.stem)
        assert figures(sent["health"]) == expected

        def published(source=path.stem):
            indicators = service.published()["indicators"].items()
            own = {name: each["sources"].get(source) for name, each in indicators}
            return {name: (each["value"], each["level"]) for name, each in own.items() if each}

        eventually(lambda expected=expected: published() == expected)
