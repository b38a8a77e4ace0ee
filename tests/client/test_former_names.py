from wirevet_client._v1 import validation_pb2
from wirevet_client._v1.validation_pb2_grpc import ValidationServiceStub
from wirevet_client.v1 import validation_pb2 as pb
from wirevet_client.v1 import validation_pb2_grpc


def test_the_stubs_keep_their_first_name():
    assert validation_pb2 is pb
    assert ValidationServiceStub is validation_pb2_grpc.ValidationServiceStub
