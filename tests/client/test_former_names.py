from importlib import import_module

import pytest


@pytest.mark.parametrize("name", ["validation_pb2", "validation_pb2_grpc"])
def test_the_stubs_keep_their_first_name(name):
    stubs = import_module(f"wirevet_client.v1.{name}")
    assert import_module(f"wirevet_client._v1.{name}") is stubs
    assert getattr(import_module("wirevet_client._v1"), name) is stubs
