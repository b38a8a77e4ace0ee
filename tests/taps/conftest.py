import os
import sys
import textwrap
from pathlib import Path

import pytest

PRELUDE = """
import json, os, signal, sys, time
def emit(chunk): print(json.dumps(chunk), flush=True)
def say(text="Hello."):
    emit({"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}})
"""


@pytest.fixture(autouse=True)
def no_real_keys(monkeypatch):
    for name in list(os.environ):
        if name.endswith(("_KEY", "_TOKEN")):
            monkeypatch.delenv(name)


@pytest.fixture
def agent():
    """Turns a few lines of Python into the command of an agent."""

    def command(script):
        Path("agent.py").write_text(PRELUDE + textwrap.dedent(script))
        return ["--", sys.executable, "agent.py"]

    return command
