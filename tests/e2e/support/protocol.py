"""The Python stub, generated from the .proto file on import, and ways to speak through it."""

import importlib
import queue
import subprocess
import sys
import tempfile

import grpc
import pytest

from support.programs import ROOT


def generate_stubs():
    """protoc runs in its own process: its copy of protobuf and the build tree's pcqa module share
    symbols. A wheel isolates them."""
    with tempfile.TemporaryDirectory() as directory:
        outputs = [f"--python_out={directory}", f"--grpc_python_out={directory}"]
        command = [sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT}/proto/pcqa/v1", *outputs]
        subprocess.run([*command, "service.proto"], check=True)
        sys.path.append(directory)
        try:
            return [importlib.import_module(f"service_{name}") for name in ("pb2", "pb2_grpc")]
        finally:
            sys.path.remove(directory)


messages, services = generate_stubs()

END = messages.ScoreRequest(end=messages.CloudEnd())


def make_options(**fields):
    return messages.ScoreRequest(options=messages.ScoreOptions(**fields))


def make_upload_messages(
    data, name="cloud.ply", request=messages.ScoreRequest, chunk_bytes=1 << 18
):
    """The messages that send one file."""
    chunks = [request(chunk=data[i : i + chunk_bytes]) for i in range(0, len(data), chunk_bytes)]
    begin = request(begin=messages.CloudBegin(name=name, size=len(data)))
    return [begin, *chunks, request(end=messages.CloudEnd())]


def score(stub, reference, *distorted, metadata=None, timeout=120, **fields):
    """The answers for files given as bytes, which are named ref.ply, 0.ply, 1.ply ..."""
    requests = [make_options(**fields), *make_upload_messages(reference, "ref.ply")]
    for number, data in enumerate(distorted):
        requests += make_upload_messages(data, f"{number}.ply")
    responses = stub.Score(iter(requests), metadata=metadata, timeout=timeout)
    return [response.answer for response in responses if response.HasField("answer")]


class Stream:
    """A Score call that stays open, for tests that decide when each message goes."""

    def __init__(self, stub, *requests, timeout=120):
        self._outbox = queue.SimpleQueue()
        self.call = stub.Score(iter(self._outbox.get, None), timeout=timeout)
        self.call.add_done_callback(lambda _: self._outbox.put(None))
        self.send(*requests)

    def send(self, *requests):
        for request in requests:
            self._outbox.put(request)

    def read_answer(self):
        return next(self.call).answer

    def close(self):
        """Closes our side, and returns the remaining answers."""
        self._outbox.put(None)
        return [response.answer for response in self.call]


def capture_rpc_error(action):
    """The status code and message of a call that must fail."""
    with pytest.raises(grpc.RpcError) as caught:
        action()
    return caught.value.code(), caught.value.details()
