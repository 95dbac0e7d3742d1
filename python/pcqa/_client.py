"""Scoring on a server, through the C++ client library."""

import os
from numbers import Real
from typing import Any, Literal, Self, TypeAlias, Unpack, overload

from pcqa import _native
from pcqa._arguments import to_path, to_string
from pcqa._errors import InputError
from pcqa._options import Options, check_option_names, to_message_fields
from pcqa._point_cloud import CloudLike, to_input
from pcqa._results import Assessment, to_assessment
from pcqa._scoring import InputPair, Pairs, capture_input_error, to_pair_inputs

_Path: TypeAlias = str | os.PathLike[str]


class Session:
    """Keeps one reference on the server. Close it, or use `with`, to free the server's memory."""

    def __init__(self, session: _native.Session) -> None:
        self._session = session

    def score(self, distorted: CloudLike) -> Assessment:
        return to_assessment(self._session.score(to_input(distorted, "distorted", is_remote=True)))

    def close(self) -> None:
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Client:
    """A pcqa server, or its replicas. Calls retry on busy and lost servers; threads may share it.

    The arguments are the command's connection flags. Timeouts are in seconds, and None selects the
    default. Calls raise ServerError if no server answers, and InputError for invalid input.
    """

    def __init__(
        self,
        address: str,
        *,
        tls: bool = False,
        tls_ca_file: _Path | None = None,
        tls_cert_file: _Path | None = None,
        tls_key_file: _Path | None = None,
        tls_server_name: str = "",
        token_file: _Path | None = None,
        insecure: bool = False,
        compress: bool = False,
        timeout: float | None = None,
        connect_timeout: float | None = None,
        reconnect_timeout: float | None = None,
    ) -> None:
        options = _native.ConnectionOptions()
        options.address = to_string("address", address)
        options.tls = bool(tls)
        options.tls_server_name = to_string("tls_server_name", tls_server_name)
        options.insecure = bool(insecure)
        options.compress = bool(compress)
        paths = {
            "tls_ca_file": tls_ca_file,
            "tls_cert_file": tls_cert_file,
            "tls_key_file": tls_key_file,
            "token_file": token_file,
        }
        for name, path in paths.items():
            setattr(options, name, os.fsdecode(to_path(name, path or "")))
        timeouts = {
            "timeout": timeout,
            "connect_timeout": connect_timeout,
            "reconnect_timeout": reconnect_timeout,
        }
        for name, seconds in timeouts.items():
            if seconds is None:
                continue
            if not isinstance(seconds, Real) or not 0 < float(seconds) <= 1e9:
                raise InputError(f"{name} must be a positive number of seconds, not {seconds!r}")
            setattr(options, name, float(seconds))
        self._client = _native.Client(options)

    def score(
        self, reference: CloudLike, distorted: CloudLike, **options: Unpack[Options]
    ) -> Assessment:
        """Like pcqa.score."""
        answer = self._client.score(
            _make_options(options),
            to_input(reference, "reference", is_remote=True),
            to_input(distorted, "distorted", is_remote=True),
            _native.CancellationFlag(),
        )
        return to_assessment(answer)

    @overload
    def score_many(
        self, pairs: Pairs, *, return_errors: Literal[False] = False, **options: Unpack[Options]
    ) -> list[Assessment]: ...
    @overload
    def score_many(
        self, pairs: Pairs, *, return_errors: bool, **options: Unpack[Options]
    ) -> list[Assessment | InputError]: ...
    def score_many(
        self, pairs: Pairs, *, return_errors: bool = False, **options: Unpack[Options]
    ) -> Any:
        """Like pcqa.score_many, with up to 8 pairs in flight."""
        # Imported here, since it adds several milliseconds to `import pcqa`.
        from concurrent.futures import ThreadPoolExecutor

        message = _make_options(options)
        cancellation = _native.CancellationFlag()

        def score_pair(pair: InputPair | InputError) -> Assessment | InputError:
            if isinstance(pair, InputError):
                return pair
            return capture_input_error(
                lambda: to_assessment(self._client.score(message, *pair, cancellation)),
                return_errors,
            )

        inputs = to_pair_inputs(pairs, return_errors, is_remote=True)
        executor = ThreadPoolExecutor(8)
        try:
            return list(executor.map(score_pair, inputs))
        finally:
            cancellation.set()
            executor.shutdown(cancel_futures=True)

    def open_session(self, reference: CloudLike, **options: Unpack[Options]) -> Session:
        """Like pcqa.Scorer. The reference is sent with the first distorted cloud."""
        source = to_input(reference, "reference", is_remote=True)
        return Session(_native.Session(self._client, _make_options(options), source))

    def describe(self) -> dict[str, Any]:
        """The server's version, metrics, models and limits."""
        return self._client.describe()


def _make_options(options: Options) -> _native.ScoreOptions:
    check_option_names(options, Options)
    return _native.ScoreOptions(**to_message_fields(**options))
