import grpc
import pytest

from wirevet_client.v1.validation_pb2_grpc import ValidationServiceStub


@pytest.fixture
def connect():
    channels = []

    def channel_to(service):
        channels.append(grpc.insecure_channel(service.address, [("grpc.enable_http_proxy", 0)]))
        return channels[-1]

    yield channel_to
    for channel in channels:
        channel.close()


@pytest.fixture
def stub(service, connect):
    return ValidationServiceStub(connect(service))
