import inspect
import subprocess
import sys

import pytest

import wirevet_client
from wirevet_client import AsyncClient, Client


def modules_after(code):
    script = f"{code}\nimport sys\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_the_verdict_types_and_the_accumulator_load_nothing_heavy():
    loaded = modules_after("from wirevet_client import SearchHealthAccumulator, Verdict")
    assert not loaded & {"grpc", "google.protobuf", "asyncio"}


def test_every_exported_name_loads_without_the_service_package():
    loaded = modules_after("from wirevet_client import *")
    assert "grpc" in loaded
    assert "wirevet" not in loaded


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="Clint"):
        _ = wirevet_client.Clint


def test_both_clients_take_the_same_calls():
    def calls(client_type):
        return {
            name: list(inspect.signature(method).parameters.values())
            for name, method in inspect.getmembers(client_type, inspect.isfunction)
            if not name.startswith("_")
        }

    assert calls(AsyncClient) == calls(Client)
