"""The model APIs' contracts, held against what the official SDKs make of the same bytes."""

import copy
import gc
import json
import sys

import pytest

from proxy_support import CITY, TOOLS, chat, chunk, event, messages, responses
from wirevet.contracts.catalog import Catalog
from wirevet.contracts.requests import closed_tool_list
from wirevet.engine.options import Options
from wirevet.engine.session import Session
from wirevet.health.aggregator import health_of
from wirevet.model.ending import Ending

pytestmark = pytest.mark.filterwarnings("ignore:Pydantic serializer")

DONE = b"data: [DONE]\n\n"
CALL = [("weather", {"city": "Zürich"})]
ASK = {"model": "m", "messages": []}


def vet(pieces, **options):
    """The codes of the warnings and errors, the stream's verdict, and its health."""
    selector = Catalog().choose(None)
    session = Session(selector, Options(**options))
    verdicts = [each for piece in pieces for each in session.feed(piece, 0)]
    rest, whole = session.finish(Ending(), 0)
    findings = [each for verdict in (*verdicts, *rest, whole) for each in verdict.findings]
    codes = {each.code for each in findings if each.severity != "info"}
    return codes, whole, health_of(selector.find, session.take_updates(), 0)


def edited(pieces, edit):
    """`edit` changes a list of the parsed events in place."""
    events = [json.loads(each.partition(b"data: ")[2]) for each in pieces if each != DONE]
    edit(events)
    return [event(each, named="type" in each) for each in events] + [DONE] * (DONE in pieces)


def calls_by_sdk(reply, pieces):
    """The tool calls that the SDK's stream helper puts together, or None if it fails."""
    import anthropic
    import httpx2
    import openai

    answer = httpx2.MockTransport(lambda _: httpx2.Response(200, content=b"".join(pieces)))
    client = (anthropic.Anthropic if reply is messages else openai.OpenAI)(
        base_url="http://127.0.0.1:1", api_key="none", http_client=httpx2.Client(transport=answer)
    )
    try:
        if reply is messages:
            with client.messages.stream(**ASK, max_tokens=9) as stream:
                return [(e.name, e.input) for e in stream.get_final_message().content]
        if reply is responses:
            with client.responses.stream(model="m", input="") as stream:
                calls = stream.get_final_response().output
        else:
            with client.chat.completions.stream(**ASK) as stream:
                message = stream.get_final_completion().choices[0].message
                calls = [each.function for each in message.tool_calls]
        return [(each.name, json.loads(each.arguments)) for each in calls]
    except Exception:
        return None


def choice(events, number):
    return events[number]["choices"][0]


def piece(events, number):
    return choice(events, number)["delta"]["tool_calls"][0]


def second_call(events, index):
    events[4:4] = copy.deepcopy(events[1:4])
    piece(events, 4)["id"] = "t2"
    for number in (4, 5, 6):
        piece(events, number)["index"] = index


def second_item(events):
    events[4:4] = copy.deepcopy(events[1:4])
    for number, each in enumerate(events):
        each["sequence_number"] = number
    for each in (events[4], events[6]):
        each["item"] |= {"id": "f2", "call_id": "t2"}


HARMLESS = [
    (chat, lambda e: None),
    (
        chat,
        lambda e: e.insert(0, {"id": "", "object": "", "choices": [], "prompt_filter_results": []}),
    ),
    (chat, lambda e: e.insert(2, e[0] | {"object": "", "choices": [{"index": 0}]})),
    (chat, lambda e: piece(e, 2).update(id="", type="function")),
    (chat, lambda e: piece(e, 2)["function"].update(name=None)),
    (chat, lambda e: piece(e, 2)["function"].update(name="")),
    (chat, lambda e: choice(e, 0).update(finish_reason="")),
    (chat, lambda e: choice(e, 0)["delta"].update(tool_calls=None, reasoning_content="Hm")),
    (chat, lambda e: choice(e, 4).update(finish_reason="stop")),
    (chat, lambda e: e.append(e[4] | {"choices": [{"index": 0, "delta": {"content": ""}}]})),
    (chat, lambda e: e.append(e[4])),
    (chat, lambda e: [each.update(id=number) for number, each in enumerate(e)]),
    (messages, lambda e: None),
    (messages, lambda e: e.insert(0, {"type": "ping"})),
    (messages, lambda e: e.pop()),
    (responses, lambda e: None),
    (responses, lambda e: [each.pop("sequence_number") for each in e]),
]
SDK, GRAMMAR, ARGUMENTS = "sdk_incompatible", "protocol_violation", "tool_arguments_invalid"
HARMFUL = [
    (chat, SDK, lambda e: [each.update(object="chat.completion") for each in e]),
    (chat, SDK, lambda e: e.append(e[4] | {"choices": None})),
    (chat, SDK, lambda e: choice(e, 4).update(delta=None)),
    (chat, SDK, lambda e: choice(e, 4).pop("index")),
    (chat, SDK, lambda e: piece(e, 2)["function"].update(name="weather")),
    (chat, SDK, lambda e: piece(e, 2).update(type=None)),
    (chat, SDK, lambda e: [piece(e, number).update(index=1) for number in (1, 2, 3)]),
    (chat, GRAMMAR, lambda e: second_call(e, 0)),
    (chat, GRAMMAR, lambda e: piece(e, 2).pop("index")),
    (chat, GRAMMAR, lambda e: e.__delitem__(slice(1, 4))),
    (chat, ARGUMENTS, lambda e: e.insert(2, e[2])),
    (chat, ARGUMENTS, lambda e: piece(e, 1)["function"].update(arguments="{}")),
    (chat, "stream_parse_fail", lambda e: choice(e, 0)["delta"].update(tool_calls="none")),
    (messages, SDK, lambda e: e[0]["message"].pop("usage")),
    (messages, SDK, lambda e: e[5].pop("usage")),
    (messages, GRAMMAR, lambda e: [each.update(index=1) for each in e[1:5]]),
    (messages, GRAMMAR, lambda e: e.__setitem__(slice(5, 5), e[1:5])),
    (messages, GRAMMAR, lambda e: e.pop(0)),
    (messages, GRAMMAR, lambda e: e.pop(1)),
    (messages, ARGUMENTS, lambda e: e.pop(3)),
    (responses, SDK, lambda e: e.pop(0)),
    (responses, SDK, lambda e: e[4]["response"].update(id="r2")),
    (responses, SDK, lambda e: e[3]["item"].update(id="f2")),
    (responses, SDK, second_item),
    (responses, GRAMMAR, lambda e: e.pop(1)),
    (responses, "stream_unfinished", lambda e: e.pop()),
]


@pytest.mark.parametrize(("reply", "edit"), HARMLESS)
def test_what_the_sdk_reads_raises_no_alarm(reply, edit):
    pieces = edited(reply(), edit)
    codes, whole, health = vet(pieces)
    assert calls_by_sdk(reply, pieces) == CALL
    assert (codes, whole.values["tool_calls"], health.level) == (set(), 1, "green")


@pytest.mark.parametrize(("reply", "code", "edit"), HARMFUL)
def test_what_breaks_the_sdk_is_found(reply, code, edit):
    pieces = edited(reply(), edit)
    codes, _, health = vet(pieces)
    assert calls_by_sdk(reply, pieces) not in (CALL, CALL * 2)
    assert code in codes and health.level == ("green" if code == SDK else "red")


def test_parallel_calls_pass():
    pieces = edited(chat(), lambda events: second_call(events, 1))
    assert (calls_by_sdk(chat, pieces), vet(pieces)[0]) == (CALL * 2, set())


def test_text_after_the_finish_is_a_violation_but_a_further_reply_is_not():
    reply = [chunk({"content": "Hi"}), chunk({}, "stop")]
    assert vet([*reply, chunk({"content": "!"}), DONE])[0] == {GRAMMAR}
    assert vet([*reply, DONE, *reply, DONE])[0] == set()
    assert vet([*reply, chunk({"content": "Hi"}, id="c2"), chunk({}, "stop", id="c2")])[0] == set()


def test_one_unreadable_event_among_many_is_a_reply_that_ended_badly():
    _, _, health = vet(
        [chunk({"content": "a"})] * 99 + [b"data: oops\n\n", chunk({}, "stop"), DONE]
    )
    levels = {
        name: health.indicators[name].level for name in ("stream_validity", "stream_completion")
    }
    assert levels == {"stream_validity": "green", "stream_completion": "red"}


@pytest.mark.parametrize("place", [lambda e: e.setdefault("x_groq", {}), lambda e: e["choices"][0]])
def test_usage_is_found_where_imitators_put_it(place):
    pieces = edited(chat(), lambda e: place(e[4]).update(usage=e[4].pop("usage")))
    assert vet(pieces)[1].values["output_tokens"] == 3


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"message": "No such model", "type": "invalid_request_error", "code": None}},
        {"type": "error", "error": {"type": "not_found_error", "message": "No such model"}},
        [{"error": {"code": 404, "message": "No such model", "status": "NOT_FOUND"}}],
        {"error": "No such model"},
        {"detail": "No such model"},
        {"code": "Not found", "error": "No such model"},
        {"message": "No such model", "request_id": "r1"},
        {"message": "No such model", "type": "not_found_error", "param": "model", "code": "x"},
        {"object": "error", "message": "No such model", "code": 404},
        {"object": "chat.completion", "choices": None, "model": "m", "usage": {}}
        | {"base_resp": {"status_code": 2013, "status_msg": "No such model"}},
    ],
)
def test_an_error_body_is_understood(body):
    session = Session(Catalog().choose(None), Options())
    verdicts = session.feed(json.dumps(body, indent=1).encode(), 0) + session.finish(Ending(), 0)[0]
    ((finding,),) = (each.findings for each in verdicts)
    assert finding.code == "stream_failed" and "No such model" in finding.message


def tools(schema):
    request = {
        "tools": [{"type": "function", "function": {"name": "weather", "parameters": schema}}]
    }
    return Catalog().choose(None).request_tools(request)


@pytest.mark.parametrize(
    ("schema", "arguments", "fits"),
    [
        (CITY, '{"city": "Bern", "more": 1}', True),
        (CITY, '{"town": "Bern"}', False),
        (CITY, '"{\\"city\\": \\"Bern\\"}"', False),
        (
            {"type": "OBJECT", "properties": {"a": {"type": "STRING", "nullable": True}}},
            '{"a": null}',
            True,
        ),
        ({"type": "OBJECT", "properties": {"a": {"type": "STRING"}}}, '{"a": null}', False),
        ({"properties": {"a": {"format": "date"}}}, '{"a": "soon"}', True),
        (
            {"properties": {"a": {"$ref": "#/$defs/n"}}, "$defs": {"n": {"type": "number"}}},
            '{"a": ""}',
            False,
        ),
        ({"properties": {"a": {"pattern": "^[a-z]{2,40}$"}}}, '{"a": "11"}', False),
        ({"properties": {"a": {"pattern": "^\\p{L}{2,200}$"}}}, '{"a": "11"}', True),  # too costly
        # A schema that cannot be used is no fault of the reply.
        ({"type": "dict"}, '{"a": 1}', True),
        ({"$ref": "refuses-all.json"}, '{"a": 1}', True),
        ({"$ref": "#"}, '{"a": 1}', True),
        ({"allOf": [{"$ref": "#"}]}, '{"a": 1}', True),
    ],
)
def test_arguments_are_held_to_the_tools_schema(schema, arguments, fits, tmp_path):
    (tmp_path / "refuses-all.json").write_text("false")
    assert vet(chat(arguments), tools=tools(schema))[0] == (set() if fits else {ARGUMENTS})


def test_a_requests_tools_are_found_in_each_dialect():
    selector, named = Catalog().choose(None), {"name": "weather"}
    for listed in (
        TOOLS,
        [named | {"parameters": CITY}, {"type": "web_search"}, None],
        [named | {"input_schema": CITY}],
        [{"functionDeclarations": [named | {"parameters": CITY}]}],
    ):
        assert selector.request_tools({"tools": listed}) == {"weather": json.dumps(CITY).encode()}
    assert [selector.request_tools(each) for each in (None, 1, {"tools": "x"})] == [{}] * 3


CLOCK, WEATHER = {"name": "clock"}, {"name": "weather"}


@pytest.mark.parametrize(
    ("dialect", "request_body", "is_found"),
    [
        ("openai-chat", {"tools": [{"function": CLOCK}]}, True),
        ("openai-chat", {"tools": []}, True),
        ("openai-chat", {"tools": [{"function": CLOCK}], "functions": [WEATHER]}, False),
        ("openai-chat", {"tools": [{"function": CLOCK}, {"type": "web_search"}]}, False),
        ("openai-chat", {"tools": [], "messages": [{"tools": TOOLS}]}, False),
        ("openai-chat", {}, False),
        ("anthropic", {"tools": [CLOCK, {"type": "web_search_1", "name": "web_search"}]}, True),
        ("anthropic", {"tools": [WEATHER | {"type": "built_in_1"}]}, False),
        ("anthropic", {"tools": [CLOCK], "mcp_servers": [{}]}, False),
        ("openai-responses", {"tools": [CLOCK]}, True),
        ("openai-responses", {"tools": [CLOCK | {"tools": [WEATHER]}]}, False),
        ("openai-responses", {"tools": [CLOCK], "prompt": {"id": "p"}}, False),
        ("gemini", {"tools": [{"functionDeclarations": [CLOCK]}]}, True),
        ("gemini", {"tools": [{"functionDeclarations": [CLOCK], "computerUse": {}}]}, False),
    ],
)
def test_a_call_to_a_tool_that_was_not_offered(dialect, request_body, is_found):
    parts = [{"functionCall": WEATHER | {"args": {}}}]
    gemini = [event({"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]})]
    replies = {"openai-chat": chat(), "anthropic": messages(), "openai-responses": responses()}
    offered = closed_tool_list(Catalog()[f"llm.{dialect}"].definition, request_body)
    codes, _, health = vet(replies.get(dialect, gemini), tools=offered)
    expected = ({"tool_not_offered"}, "amber") if is_found else (set(), "green")
    assert (codes, health.level) == expected


def test_arguments_past_the_limit_give_one_finding_and_the_next_call_is_checked():
    flood = [chunk({"tool_calls": [{"index": 0, "function": {"arguments": "x" * 500}}]})] * 50
    other = {"index": 1, "id": "t2", "function": {"name": "weather", "arguments": "{broken"}}
    session = Session(Catalog().choose(None), Options(max_bytes=1000))
    pieces = [*chat()[:2], *flood, chunk({"tool_calls": [other]}), *chat()[4:]]
    found = [
        f.code for each in pieces for verdict in session.feed(each, 0) for f in verdict.findings
    ]
    _, whole = session.finish(Ending(), 0)
    assert (found, whole.counts.rejected, whole.values["tool_calls"]) == (["limit_exceeded"], 0, 2)
    assert [each.code for each in whole.findings if each.severity == "error"] == [ARGUMENTS]


@pytest.mark.parametrize("closes", [False, True])
def test_endless_blocks_take_bounded_memory_and_the_stream_goes_on(closes):
    session, found, sizes = Session(Catalog().choose(None), Options()), [], []
    session.feed(messages()[0], 0)
    for start in range(0, 4000, 1000):
        events = []
        for index in range(start, start + 1000):
            block = {"type": "tool_use", "id": f"t{index}", "name": "weather"}
            events.append({"type": "content_block_start", "index": index, "content_block": block})
            events += [{"type": "content_block_stop", "index": index}] * closes
        verdicts = session.feed(b"".join(event(each, named=True) for each in events), 0)
        found += [finding.code for each in verdicts for finding in each.findings]
        del events, verdicts
        gc.collect()
        sizes.append(sys.getallocatedblocks())
    session.feed(b"".join(messages()[-2:]), 0)
    values = session.finish(Ending(), 0)[1].values
    assert set(found) == (set() if closes else {"limit_exceeded"}) and len(found) <= 2
    assert (values["tool_calls"], values["output_tokens"]) == (4000, 3)
    assert sizes[-1] - sizes[1] < 1000
