"""Keeps the fuzz targets working, by running each on its seeds."""

import runpy

import pytest

from support import ROOT

TARGETS = runpy.run_path(str(ROOT / "fuzz/targets.py"))["TARGETS"]


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_survives_its_seeds(name):
    seeds = TARGETS[name].seeds()
    assert len(seeds) >= 3
    for seed in seeds[-20:]:
        TARGETS[name].check(seed)
