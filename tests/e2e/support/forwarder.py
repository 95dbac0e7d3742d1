"""A gRPC service in front of a real server, which leaves chosen files unanswered."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc

from support.protocol import services
from support.server import find_free_address


class Forwarder(services.QualityServiceServicer):
    """A call blocks, until its client cancels it, at the first file in `blocked_names`."""

    def __init__(self, stub, blocked_names):
        self._stub = stub
        self._blocked_names = blocked_names

    def _forward_requests(self, requests, context):
        has_ended = threading.Event()
        context.add_callback(has_ended.set)
        with contextlib.suppress(grpc.RpcError):
            for request in requests:
                if request.begin.name in self._blocked_names:
                    has_ended.wait()
                    return
                yield request

    def Describe(self, request, context):
        return self._stub.Describe(request)

    def Inspect(self, requests, context):
        return self._stub.Inspect(self._forward_requests(requests, context))

    def Score(self, requests, context):
        return self._stub.Score(self._forward_requests(requests, context))


@contextlib.contextmanager
def run_service(service):
    """Yields the address at which `service` listens."""
    server, address = grpc.server(ThreadPoolExecutor(8)), find_free_address()
    services.add_QualityServiceServicer_to_server(service, server)
    server.add_insecure_port(address)
    server.start()
    try:
        yield address
    finally:
        server.stop(None).wait()
