import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import eventually, run, run_json
from wirevet.taps.masking import Masker

KEYS = {
    "flag": "flag-0123456789abcdef",
    "file": "file-0123456789abcdef",
    "variable": "vari/0123456789+abcdef",
}


def keyed(*places):
    if "file" in places:
        Path(".env").write_text(f"# keys\nnonsense line\nexport GEMINI_API_KEY='{KEYS['file']}'\n")
    variables = {"GEMINI_API_KEY": KEYS["variable"] if "variable" in places else ""}
    return ["--api-key", KEYS["flag"]] if "flag" in places else [], os.environ | variables


@pytest.mark.parametrize(
    ("places", "said"),
    [
        (("flag", "file", "variable"), "key from --api-key"),
        (("file", "variable"), "key from GEMINI_API_KEY in .env"),
        (("variable",), "key from GEMINI_API_KEY in the environment"),
        ((), "no key in"),
    ],
)
def test_the_first_place_with_a_key_answers(agent, places, said):
    flag, environment = keyed(*places)
    assert run("watch", *agent("say()"), *flag, env=environment).err == ""
    assert said in run_json("doctor")["indicators"]["api_connectivity"]["reason"]


def test_our_own_flag_hands_the_key_to_the_agent(agent):
    command = agent("print(os.environ['GEMINI_API_KEY'])")
    assert (
        run("watch", "--api-key", "abcdefgh", "--contract", "llm.mind-gemini", *command).out
        == "abcdefgh\n"
    )
    assert run("watch", "--api-key", "abcdefgh", *command).returncode == 2


@pytest.mark.parametrize("through", ["sink", "server"])
def test_a_printed_key_is_masked_in_all_but_the_agents_own_output(agent, request, through):
    flag, environment = keyed(*KEYS)
    service = request.getfixturevalue("service") if through == "server" else None
    script = """
        keys = sys.argv[2], open(".env").read().split("'")[1], os.environ["GEMINI_API_KEY"]
        for key in keys:
            print("using", key)
            print('{"type": "assistant", "message": "' + key[:-2])
            emit({"type": key})
            emit({"type": "error", "code": "AGENT_ERROR", "message": f"API key not valid: {key}"})
            print("refused:", key, file=sys.stderr)
        sys.exit(1)
    """
    where = ["--server", service.address] if service else []
    done = run(
        "watch",
        *where,
        "--record",
        "run",
        "--report",
        "report",
        *agent(script),
        *flag,
        env=environment,
    )
    assert all(key in done.out and key in done.err for key in KEYS.values())
    if service:
        eventually(lambda: service.published()["level"] == "red")
    written = [path for path in Path().rglob("*") if path.is_file() and path.name != ".env"]
    assert [path for path in written if b"0123456789" in path.read_bytes()] == []
    assert "[masked]" in Path("report").read_text()


@given(
    st.lists(st.sampled_from([b"a", b"secret", b"secret-", b"secret-key-0001", b"-tail", b"\n"])),
    st.integers(1, 9),
)
def test_masking_does_not_depend_on_where_the_stream_is_cut(parts, size):
    data = b"".join(parts)
    whole, cut = Masker(["secret-key-0001"]), Masker(["secret-key-0001"])
    pieces = [cut.feed(data[at : at + size]) for at in range(0, len(data), size)]
    expected = data.replace(b"secret-key-0001", b"[masked]")
    assert b"".join(pieces) + cut.finish() == whole.feed(data) + whole.finish() == expected


@pytest.mark.parametrize("command", ["watch", "probe"])
@pytest.mark.parametrize(
    "program", ["MY_API_KEY=abc0123456789def", "agent --auth-token abc0123456789def"]
)
def test_a_key_in_a_mistyped_command_is_written_nowhere(command, program):
    done = run(command, *(["--report", "-"] if command == "watch" else []), "--", program)
    written = [path.read_text() for path in Path().rglob("*") if path.is_file()]
    assert "cannot run" in done.err and "0123456789" not in "".join([done.out, done.err, *written])


def test_a_recording_masks_a_key_that_only_the_agent_knew(agent):
    run("watch", "--record", "run", *agent("say('with sk-' + 'a1' * 12 + ', then')"))
    assert b"with [masked], then" in Path("run").read_bytes()
