import asyncio
import inspect
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import grpc
import pytest

from wirevet_client import AsyncClient, AsyncStream, Client
from wirevet_client.v1 import validation_pb2 as pb
from wirevet_client.v1 import validation_pb2_grpc


class Blocking:
    """Drives an AsyncClient or AsyncStream from plain code, so one test serves both clients."""

    def __init__(self, target, loop):
        self._target = target
        self._loop = loop

    def __getattr__(self, name):
        attribute = getattr(self._target, name)
        if not callable(attribute):
            return attribute
        return lambda *args, **kwargs: self._call(attribute, *args, **kwargs)

    def __enter__(self):
        return self._call(self._target.__aenter__)

    def __exit__(self, *error):
        return self._call(self._target.__aexit__, *error)

    def __next__(self):
        return self._call(anext, self._target)

    def _call(self, function, *args, **kwargs):
        async def call():
            value = function(*args, **kwargs)
            return await value if inspect.isawaitable(value) else value

        value = asyncio.run_coroutine_threadsafe(call(), self._loop).result()
        if isinstance(value, AsyncClient | AsyncStream) or inspect.isasyncgen(value):
            return Blocking(value, self._loop)
        return value


@pytest.fixture(scope="session")
def background_loop():
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    yield loop
    asyncio.run_coroutine_threadsafe(loop.shutdown_asyncgens(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture(params=["blocking", "asyncio"])
def connect(request, background_loop):
    """Makes clients of each kind in turn, and closes them."""
    with ExitStack() as cleanup:

        def make(address, **settings):
            if request.param == "blocking":
                client = Client(address, **settings)
            else:
                client = Blocking(AsyncClient(address, **settings), background_loop)
            cleanup.callback(client.close, 0)
            return client

        yield make


@pytest.fixture
def mock_service():
    """Serves the given RPC handlers in this process, and returns the address."""
    with ExitStack() as cleanup:

        def serve(**handlers):
            servicer = validation_pb2_grpc.ValidationServiceServicer()
            vars(servicer).update(handlers)
            server = grpc.server(ThreadPoolExecutor(4))
            validation_pb2_grpc.add_ValidationServiceServicer_to_server(servicer, server)
            port = server.add_insecure_port("127.0.0.1:0")
            server.start()
            cleanup.callback(server.stop, None)
            return f"127.0.0.1:{port}"

        yield serve


@pytest.fixture
def dead_address():
    """A port that is ours, and refuses connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


@pytest.fixture
def frozen_address():
    """A port that takes connections and never says a word, as a stopped process does."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
def replica(mock_service):
    """Makes services that accept everything, unless given a `refusal`, and note what they took."""

    def start(refusal=None, metadata=()):
        state = SimpleNamespace(refusal=refusal, offered=[], taken=[], streamed=[])

        def admit(context):
            if state.refusal:
                context.set_trailing_metadata(metadata)
                context.abort(grpc.StatusCode[state.refusal], "not now")

        def validate(request, context):
            state.offered.append(request)
            admit(context)
            state.taken.append(request)
            return pb.ValidateResponse(counts={"accepted": len(request.raw_messages)})

        def validate_stream(requests, context):
            for request in requests:
                if request.HasField("data"):
                    state.streamed.append(request.data)
                    admit(context)
                    yield pb.ValidateStreamResponse()
            size = request.end.total_bytes
            yield pb.ValidateStreamResponse(stream={}, acknowledged_bytes=size)

        state.address = mock_service(Validate=validate, ValidateStream=validate_stream)
        state.messages = lambda: [each for request in state.taken for each in request.raw_messages]
        return state

    return start
