"""A short form of benchmarks/alarms.py."""

from importlib import import_module
from random import Random

import pytest

from support import ROOT


@pytest.mark.parametrize("name", ["solver", "heartbeat"])
def test_steady_traffic_opens_no_incident_and_each_fault_does_within_a_minute(name, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    alarms = import_module("alarms")
    (producer,) = (each for each in alarms.PRODUCERS if each.name == name)
    simulation = alarms.Simulation(producer, Random(1))
    simulation.steady(15 * 60)
    assert simulation.steady(10 * 60) == []
    delays = {fault.name: simulation.time_to_show(fault)[0] for fault in producer.faults}
    assert {fault: seconds for fault, seconds in delays.items() if seconds > 60} == {}
