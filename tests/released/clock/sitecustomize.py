"""Moves `time.time` in a child process, so that stored data is as old on every test run."""

import os
import time

_offset, _real = float(os.environ["CLOCK_OFFSET_SECONDS"]), time.time
time.time = lambda: _real() + _offset
time.time_ns = lambda: int(time.time() * 1e9)
