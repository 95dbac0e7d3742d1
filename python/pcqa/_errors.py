"""The package's exceptions. The extension module raises them through `make_error`."""

import re

# The C++ messages name the command's flags. These are the equivalent arguments.
_ARGUMENTS = {
    "--align": "align=True",
    "--colour-bits": "the argument colour_bits",
    "--colour-only": "colour_only=True",
    "--device": "device",
    "--geometry-only": "geometry_only=True",
    "--input-format": "read_cloud's argument format",
    "--insecure": "insecure=True",
    "--model": "the argument models",
    "--peak": "the argument peak",
    "--sample": "the argument sample",
    "--timeout": "the argument timeout",
    "--tls": "tls=True",
    "--tls-ca": "tls_ca_file",
    "--tls-cert": "tls_cert_file",
    "--tls-key": "tls_key_file",
    "--tls-server-name": "tls_server_name",
    "--token-file": "token_file",
    "--viewing-resolution": "the argument viewing_resolution",
}


class InputError(ValueError):
    """A cloud or an argument is invalid. Retrying cannot help."""


class LimitError(InputError):
    """A cloud exceeds a size limit."""


class ServerError(RuntimeError):
    """No server answered in time, or the server refused the caller or failed."""


class DeviceError(RuntimeError):
    """The requested GPU is absent, or failed."""


def replace_flags(message: str) -> str:
    """Replaces each command-line flag in `message` by the equivalent Python argument."""
    return re.sub(r"(?<![\w/.-])--[a-z-]+", lambda flag: _ARGUMENTS.get(flag[0], flag[0]), message)


def make_error(cause: str, message: str) -> Exception:
    """The exception for a value of the protocol's Error.Cause."""
    types = {
        "CAUSE_BAD_INPUT": InputError,
        "CAUSE_OVER_LIMIT": LimitError,
        "CAUSE_DEVICE": DeviceError,
    }
    return types.get(cause, ServerError)(replace_flags(message))
