"""What a release did, as recorded in a folder of its own, and how today's behaviour is compared."""

import json
import math
import os
import shutil
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

HERE = Path(__file__).parent
RELEASE = HERE / "0.1.0"
WRITTEN_AT = datetime(2026, 1, 5, 10, tzinfo=UTC).timestamp()


def enter_project():
    """Fills the working folder with the contracts and traffic of a user of the release."""
    shutil.copytree(RELEASE / "project", ".", dirs_exist_ok=True)


@contextmanager
def clock(minutes):
    """Processes started in this block believe that it is so many minutes after WRITTEN_AT."""
    path = os.pathsep.join(filter(None, [str(HERE / "clock"), os.environ.get("PYTHONPATH")]))
    offset = WRITTEN_AT + 60 * minutes - time.time()
    with mock.patch.dict(os.environ, PYTHONPATH=path, CLOCK_OFFSET_SECONDS=str(offset)):
        yield


def recorded(name):
    text = (RELEASE / "expected" / name).read_text()
    return json.loads(text) if name.endswith(".json") else set(text.splitlines())


def differences(then, now, place=""):
    """Where `now` departs from `then`. An object may gain keys; all else must stay."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            if key in now:
                yield from differences(value, now[key], f"{place}/{key}")
            else:
                yield f"{place}/{key} is gone"
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, f"{place}/{index}")
    elif {type(then), type(now)} <= {int, float}:
        if not math.isclose(then, now, rel_tol=1e-9, abs_tol=1e-12):
            yield f"{place} was {then}, and is {now}"
    elif type(then) is not type(now) or then != now:
        yield f"{place} was {then!r:.400}, and is {now!r:.400}"


def readings(health):
    """Health without its wording and times, or which of several sources at one level is shown."""
    indicators = {}
    for name, each in health["indicators"].items():
        keys = ("level", "sources") + ("value", "samples") * (len(each["sources"]) == 1)
        indicators[name] = {key: each[key] for key in keys}
    return {"level": health["level"], "indicators": indicators}
