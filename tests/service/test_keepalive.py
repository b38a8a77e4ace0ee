import math

import pytest

from wirevet.server.keepalive import keepalive_options


@pytest.mark.parametrize("idle_seconds", [0.1, 60, 900, 86400])
def test_a_silent_client_gets_the_idle_limit_and_little_more(idle_seconds):
    timeouts = [ms for name, ms in keepalive_options(idle_seconds) if name.endswith("timeout_ms")]
    assert len(timeouts) == 3
    assert all(idle_seconds < ms / 1000 <= idle_seconds + 20 for ms in timeouts)


def test_any_idle_limit_fits_a_grpc_option():
    assert all(value < 2**31 for _, value in keepalive_options(math.inf))
