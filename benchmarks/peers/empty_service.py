"""A grpc.aio service that answers `Validate` with nothing: the floor of a unary call."""

import asyncio
import json

import grpc

from wirevet_client.v1 import validation_pb2 as pb
from wirevet_client.v1 import validation_pb2_grpc as rpc


class Empty(rpc.ValidationServiceServicer):
    async def Validate(self, request: pb.ValidateRequest, context: object) -> pb.ValidateResponse:
        return pb.ValidateResponse()


async def main() -> None:
    server = grpc.aio.server()
    rpc.add_ValidationServiceServicer_to_server(Empty(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    print(json.dumps({"grpc": f"127.0.0.1:{port}"}), flush=True)
    await server.wait_for_termination()


if __name__ == "__main__":
    asyncio.run(main())
