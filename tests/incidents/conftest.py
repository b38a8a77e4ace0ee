import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from support import eventually


class Hook(ThreadingHTTPServer):
    """A receiver on loopback. It hangs while `status` is None."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/services/T0/hidden-part"
        self.status, self.reply_headers, self.reply = 200, {}, b""
        self.attempts, self.taken = [], []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def bodies(self, count=0):
        eventually(lambda: len(self.taken) >= count)
        return [json.loads(body) for _, body in self.taken]

    def events(self, count=0):
        return [(each["type"], each["data"]["source"]) for each in self.bodies(count)]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        hook, status = self.server, self.server.status
        request = self.headers, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        hook.attempts.append(request)
        if status is None:
            hook.closing.wait()
            return
        if status == 200:
            hook.taken.append(request)
        self.send_response(status)
        for name, value in {**hook.reply_headers, "Content-Length": len(hook.reply)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(hook.reply)

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


@pytest.fixture
def new_hook():
    hooks = []
    yield lambda: hooks.append(Hook()) or hooks[-1]
    for each in hooks:
        each.closing.set()
        each.shutdown()
        each.server_close()


@pytest.fixture
def hook(new_hook):
    return new_hook()


@pytest.fixture
def configure():
    def write(*receivers, hold=300, top=""):
        tables = ["".join(f"{k} = {json.dumps(v)}\n" for k, v in x.items()) for x in receivers]
        text = f"{top}\n[incidents]\nhold = {hold}\n" + "".join(f"[[notify]]\n{x}" for x in tables)
        Path("wirevet.toml").write_text(text)

    return write
