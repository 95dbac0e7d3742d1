"""Debian's nginx and HAProxy on loopback, with the configurations of docs/proxies.md."""

import contextlib
import os
import re
import shutil
import subprocess

import pytest
from support import clouds
from support.programs import ROOT
from support.server import find_free_address, is_listening, wait_until

PROXY_PAGE = (ROOT / "docs/proxies.md").read_text()
NGINX_TEMPLATE = """
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    {}
}}
"""


@contextlib.contextmanager
def run_proxy(name, server_address, directory):
    """Yields the proxy's address."""
    program = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip(f"needs {name}")
    address = find_free_address()
    config = re.search(f"```{name}\n(.*?)```", PROXY_PAGE, re.S)[1]
    addresses = {"127.0.0.1:50051": server_address, "127.0.0.1:8443": address}
    config = re.sub(r"127\.0\.0\.1:\d+", lambda match: addresses[match[0]], config)
    path = directory / f"{name}.conf"
    path.write_text(NGINX_TEMPLATE.format(config) if name == "nginx" else config)
    flags = ["-e", "stderr", "-p", directory, "-c"] if name == "nginx" else ["-db", "-f"]
    with subprocess.Popen([program, *flags, path]) as process:
        try:
            wait_until(lambda: is_listening(address))
            yield address
        finally:
            process.kill()


@pytest.fixture(params=["direct", "nginx", "haproxy"])
def route_to(request, tmp_path_factory):
    """`route_to(server_address)` returns the address that a client uses for that server."""
    with contextlib.ExitStack() as proxies:

        def start_route(server_address):
            if request.param == "direct":
                return server_address
            directory = tmp_path_factory.mktemp("proxy")
            return proxies.enter_context(run_proxy(request.param, server_address, directory))

        yield start_route


@pytest.fixture(scope="session")
def large_pair(tmp_path_factory):
    """Files of 1.5 MB, which exceed one message and every HTTP/2 window."""
    directory = tmp_path_factory.mktemp("large_pair")
    reference = clouds.make_sphere(100_000)
    return (
        clouds.write_ply(directory / "reference.ply", reference),
        clouds.write_ply(directory / "distorted.ply", clouds.add_noise(reference)),
    )
