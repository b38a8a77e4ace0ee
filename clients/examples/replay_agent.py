"""An agent that replays a short coding session as a stream, with one text chunk cut short."""

import argparse
import json
import sys
from collections.abc import Iterator
from typing import Any

from wirevet_client import Client, ClientError

Chunk = dict[str, Any]


def say(text: str) -> Chunk:
    return {"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}


def use_tool(name: str, args: dict[str, Any], result: dict[str, Any]) -> list[Chunk]:
    return [
        {"type": "tool_code", "name": name, "args": args},
        {"type": "tool_result", "name": name, "result": result},
    ]


BUGGY = "def is_leap(year):\n    return year % 4 == 0\n"
MENDED = "from calendar import isleap as is_leap\n"
RUN_TESTS = {"command": "pytest -q"}

CUT_CHUNK = say("The function takes every fourth year for a leap year, and 1900 was not one.")
TRANSCRIPT = [
    say("I will run the tests to see what fails."),
    *use_tool("run_shell_command", RUN_TESTS, {"stdout": "FAILED test_1900", "exit_code": 1}),
    *use_tool("read_file", {"file_path": "dates.py"}, {"content": BUGGY}),
    CUT_CHUNK,
    say("The standard library already knows the rule for centuries."),
    *use_tool("write_file", {"file_path": "dates.py", "content": MENDED}, {"status": "written"}),
    *use_tool("run_shell_command", RUN_TESTS, {"stdout": "6 passed", "exit_code": 0}),
    say("Fixed: all six tests pass."),
]


def output_lines() -> Iterator[str]:
    for chunk in TRANSCRIPT:
        line = json.dumps(chunk)
        # As when a buffer between the agent and its reader overflows.
        yield line[: len(line) * 2 // 3] if chunk is CUT_CHUNK else line


def report(client: Client) -> None:
    with client.stream(replay=True) as stream:
        for line in output_lines():
            stream.send(line)
        result = stream.end(exit_code=0)
    counts = result.counts
    print(f"{counts.messages} chunks: {counts.accepted} accepted, {counts.rejected} rejected")
    findings = [(f"line {v.line}", finding) for v in result.verdicts for finding in v.findings]
    if result.stream is not None:
        findings += [("stream", finding) for finding in result.stream.findings]
    for place, finding in findings:
        print(f"  {place}: {finding.severity} {finding.code}: {finding.message}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", metavar="HOST:PORT", help="without it, print JSON Lines")
    parser.add_argument("--source", default="replay-agent")
    args = parser.parse_args()
    if args.server is None:
        print(*output_lines(), sep="\n")
        return
    try:
        with Client(args.server, source=args.source, contract="llm.mind-gemini") as client:
            report(client)
    except ClientError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
