"""These tests run the product on recordings of real producers, found through REAL_TRAFFIC."""

import os
from pathlib import Path

import pytest


@pytest.fixture
def traffic():
    if "REAL_TRAFFIC" not in os.environ:
        pytest.skip("REAL_TRAFFIC names no folder of recordings")
    return Path(os.environ["REAL_TRAFFIC"])
