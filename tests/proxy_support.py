"""A scripted upstream, a real `wirevet proxy` in front of it, and replies to script it with."""

import http.client
import json
import os
import subprocess
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import warm_start
from support import WIREVET, eventually

CHAT = "/v1/chat/completions"
SSE = [("Content-Type", "text/event-stream")]
JSON = [("Content-Type", "application/json")]
BREAK = object()
CITY = {"type": "object", "required": ["city"], "properties": {"city": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": CITY}}]


class Mock(ThreadingHTTPServer):
    """Answers every request with the reply that was last scripted, and keeps the requests."""

    request_queue_size = 256

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.requests, self.hung_up = [], threading.Event()
        self.reply(chat())
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def reply(self, pieces, headers=SSE, status=200):
        """A piece is bytes, BREAK, or a function that is called with the connection.

        With no status, nothing is sent at all.
        """
        self.script = (status, headers, [pieces] if isinstance(pieces, bytes) else pieces)

    def until_hung_up(self, connection):
        with suppress(ConnectionError):
            connection.recv(1)
        self.hung_up.set()

    def handle_error(self, *_):
        pass

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while "Transfer-Encoding" in self.headers:
            size = int(self.rfile.readline(), 16)
            body += self.rfile.read(size + 2)[:-2]
            if not size:
                break
        seen = SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body)
        self.server.requests.append(seen)
        status, headers, pieces = self.server.script
        if status is None:
            self.server.until_hung_up(self.connection)
            return
        is_chunked = "Content-Length" not in dict(headers)
        self.send_response_only(status, "As Scripted")
        for header in [*headers, *[("Transfer-Encoding", "chunked")] * is_chunked]:
            self.send_header(*header)
        self.end_headers()
        for piece in [*pieces, b""]:
            if piece is BREAK:
                self.close_connection = True
                return
            if callable(piece):
                piece(self.connection)
            else:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece) if is_chunked else piece)

    do_GET = do_POST = do_HEAD = do_DELETE = answer

    def log_message(self, *_):
        pass


class Proxy:
    """A real `wirevet proxy` process."""

    def __init__(self, folder, url, *arguments):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self._log = folder, folder / "log"
        command = ["proxy", url, "--listen", "127.0.0.1:0", *map(str, arguments)]
        if "--server" not in arguments and "--sink" not in arguments:
            command += ["--sink", str(folder / "health.md")]
        with self._log.open("wb") as log:
            if warm_start.is_possible():
                self.process = warm_start.Process(command, stderr=log)
            else:
                command = [*WIREVET, *command]
                self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log)
        ready = self.process.stdout.readline()
        assert ready, self.log
        self.address = json.loads(ready)["proxy"]
        self.url = f"http://{self.address}"

    @property
    def log(self):
        return self._log.read_text()

    def indicators(self):
        sink = Path(self.folder / "health.wirevet.json")
        return json.loads(sink.read_text())["indicators"] if sink.exists() else {}

    def shows(self, name, value):
        """Waits until the sink has this value, and returns the indicator."""
        eventually(lambda: self.indicators().get(name, {}).get("value") == value)
        return self.indicators()[name]

    def send(self, path=CHAT, body=b"{}", headers=(), method=None):
        """Returns the response, unread."""
        connection = http.client.HTTPConnection(self.address, timeout=30)
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request(method or ("POST" if body else "GET"), path, body, dict(headers))
        response = connection.getresponse()
        response.connection = connection
        return response

    def call(self, *arguments, **options):
        response = self.send(*arguments, **options)
        with closing(response.connection):
            response.body = response.read()
        return response

    def stop(self):
        """Returns the last values and levels in the sink."""
        self.process.terminate()
        assert self.process.wait(30) == 0
        assert "Traceback" not in self.log and "vetting failed" not in self.log, self.log
        return levels(self.indicators())

    def discard(self):
        if "COVERAGE_PROCESS_CONFIG" in os.environ:  # it is saved only on a clean exit
            self.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(5)
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


def levels(indicators):
    """Of the indicators that have data, without those that depend on timing."""
    return {
        name: (each["value"], each["level"])
        for name, each in indicators.items()
        if each["level"] != "unknown" and not name.endswith(("_p50", "_p95"))
    }


def event(data, named=False):
    name = f"event: {data['type']}\n" if named else ""
    return f"{name}data: {json.dumps(data, ensure_ascii=False)}\n\n".encode()


def chunk(delta, finish=None, **more):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    head = {"id": "c1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    return event(head | {"choices": [choice]} | more)


def chat(arguments='{"city": "Zürich"}'):
    call = {"index": 0, "id": "t1", "type": "function", "function": {"name": "weather"}}
    pieces = [{"index": 0, "function": {"arguments": e}} for e in (arguments[:5], arguments[5:])]
    usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
    return [
        chunk({"role": "assistant", "content": "One moment…"}),
        *(chunk({"tool_calls": [each]}) for each in (call, *pieces)),
        chunk({}, "tool_calls", usage=usage),
        b"data: [DONE]\n\n",
    ]


def messages(arguments='{"city": "Zürich"}'):
    usage = {"input_tokens": 7, "output_tokens": 1}
    message = {"id": "m1", "type": "message", "role": "assistant", "model": "m", "content": []}
    block = {"type": "tool_use", "id": "t1", "name": "weather", "input": {}}
    deltas = [
        {"type": "input_json_delta", "partial_json": e} for e in (arguments[:5], arguments[5:])
    ]
    events = [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        *({"type": "content_block_delta", "index": 0, "delta": each} for each in deltas),
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use"},
            "usage": {"output_tokens": 3},
        },
        {"type": "message_stop"},
    ]
    return [event(each, named=True) for each in events]


def responses(arguments='{"city": "Zürich"}'):
    item = {"type": "function_call", "id": "f1", "call_id": "t1", "name": "weather"}
    whole, response = item | {"arguments": arguments}, {"id": "r1", "object": "response"}
    done = {
        "status": "completed",
        "output": [whole],
        "usage": {"input_tokens": 7, "output_tokens": 3},
    }
    events = [
        ("created", {"response": response | {"status": "in_progress", "output": []}}),
        ("output_item.added", {"output_index": 0, "item": item | {"arguments": ""}}),
        ("function_call_arguments.delta", {"output_index": 0, "item_id": "f1", "delta": arguments}),
        ("output_item.done", {"output_index": 0, "item": whole}),
        ("completed", {"response": response | done}),
    ]
    return [
        event({"type": f"response.{kind}", "sequence_number": number} | fields, named=True)
        for number, (kind, fields) in enumerate(events)
    ]
