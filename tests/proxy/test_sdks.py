"""The official SDKs get the same through the proxy as without it."""

import gzip
import json
from functools import partial

import pytest

from proxy_support import BREAK, CITY, JSON, SSE, TOOLS, chat, messages, responses

KEY = "test-key-5f1c9a77d3e2"
ASK = {"model": "m", "messages": [{"role": "user", "content": "a private question"}]}


def ask_chat(url):
    import openai  # slow, so only the worker that runs these tests imports it

    with openai.OpenAI(base_url=f"{url}/v1", api_key=KEY, max_retries=0) as client:
        return [
            each.to_dict()
            for each in client.chat.completions.create(**ASK, tools=TOOLS, stream=True)
        ]


def ask_responses(url):
    import openai

    tools = [{"type": "function", "name": "weather", "parameters": CITY}]
    with (
        openai.OpenAI(base_url=f"{url}/v1", api_key=KEY, max_retries=0) as client,
        client.responses.stream(model="m", input="a private question", tools=tools) as stream,
    ):
        return stream.get_final_response().to_dict(warnings=False)


def ask_anthropic(url):
    import anthropic

    tools = [{"name": "weather", "input_schema": CITY}]
    with (
        anthropic.Anthropic(base_url=url, api_key=KEY, max_retries=0) as client,
        client.messages.stream(**ASK, max_tokens=9, tools=tools) as stream,
    ):
        return stream.get_final_message().to_dict(warnings=False)


def failure(ask, url):
    with pytest.raises(Exception) as caught:
        ask(url)
    message = str(caught.value).replace(url.removeprefix("http://"), "the server")
    return type(caught.value), message, getattr(caught.value, "status_code", None)


@pytest.mark.parametrize(
    ("ask", "reply"), [(ask_chat, chat), (ask_responses, responses), (ask_anthropic, messages)]
)
def test_an_sdk_gets_the_same_results_and_the_same_errors(mock, proxy, ask, reply):
    mock.reply(reply())
    direct = ask(mock.url)
    assert ask(proxy.url) == direct and "weather" in str(direct)
    sent, relayed = ([*each.headers.items(), each.path, each.body] for each in mock.requests)
    assert relayed == [each for each in sent if each[0] != "Connection"]
    assert proxy.shows("api_connectivity", "OK")["level"] == "green"
    assert proxy.shows("stream_output_tokens", 3) and proxy.log == ""

    mock.reply(gzip.compress(b"".join(reply('{"city": 5}'))), [*SSE, ("Content-Encoding", "gzip")])
    assert ask(proxy.url) == ask(mock.url)
    proxy.shows("stream_completion", 0.5)
    assert "error tool_arguments_invalid: the arguments for weather are invalid: /city" in proxy.log

    mock.reply([*reply()[:2], BREAK])
    assert failure(ask, proxy.url) == failure(ask, mock.url)
    assert "broke during the reply" in proxy.shows("api_connectivity", "WARN")["reason"]

    error = {"type": "authentication_error", "message": f"Wrong key: {KEY}"}
    mock.reply(json.dumps({"type": "error", "error": error}).encode(), JSON, 401)
    refusal = failure(ask, proxy.url)
    assert refusal == failure(ask, mock.url) and KEY in refusal[1]

    last = proxy.stop()
    assert (last["api_connectivity"], last["stream_completion"]) == (
        ("ERROR", "red"),
        (0.25, "red"),
    )
    written = "".join(each.read_text() for each in proxy.folder.iterdir() if each.is_file())
    assert "Wrong key: [masked]" in written and KEY not in written and "private" not in written


def test_an_sdk_shows_why_the_upstream_cannot_be_reached(start_proxy, closed_address):
    proxy = start_proxy(f"http://{closed_address}")
    for _, message, status in map(partial(failure, url=proxy.url), (ask_chat, ask_anthropic)):
        assert status == 502 and f"cannot reach {closed_address}: connection refused" in message
    assert proxy.stop()["api_connectivity"] == ("ERROR", "red")
