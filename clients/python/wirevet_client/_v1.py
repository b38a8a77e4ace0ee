"""The name that `v1` had in release 0.1.0, where it was the only way to the stubs."""

import sys

from .v1 import validation_pb2, validation_pb2_grpc

__all__ = ["validation_pb2", "validation_pb2_grpc"]

sys.modules[f"{__name__}.validation_pb2"] = validation_pb2
sys.modules[f"{__name__}.validation_pb2_grpc"] = validation_pb2_grpc
