"""Throw-away certificates, made with the openssl command."""

import subprocess

import grpc


class Authority:
    """A certificate authority, `ca`, with a pair for a loopback server and one for a client."""

    def __init__(self, directory):
        self._directory = directory
        self.ca, ca_key = self._make("ca")
        signed = ["-CA", self.ca, "-CAkey", ca_key, "-addext", "basicConstraints=CA:FALSE"]
        names = ["-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]
        self.server_cert, self.server_key = self._make("server", *signed, *names)
        self.client_cert, self.client_key = self._make("client", *signed)
        self.server_flags = ["--tls-cert", self.server_cert, "--tls-key", self.server_key]

    def make_credentials(self, client=None):
        """Trusts this authority, and shows the client certificate of the Authority `client`."""
        pair = [client.client_key.read_bytes(), client.client_cert.read_bytes()] if client else []
        return grpc.ssl_channel_credentials(self.ca.read_bytes(), *pair)

    def _make(self, name, *flags):
        cert, key = self._directory / f"{name}.crt", self._directory / f"{name}.key"
        command = "openssl req -x509 -days 2 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        files = ["-subj", f"/CN=pcqa test {name}", "-out", cert, "-keyout", key]
        subprocess.run([*command.split(), *files, *flags], check=True, capture_output=True)
        return cert, key
