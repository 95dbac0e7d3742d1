"""The extension module. It is private: python/bindings implements it."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

_Answer: TypeAlias = dict[str, Any]
_Curve: TypeAlias = Sequence[tuple[float, float]]

__version__: str
MAX_FILE_BYTES: int

class CloudInput:
    @staticmethod
    def from_path(name: str, path: bytes, /) -> CloudInput: ...
    @staticmethod
    def from_bytes(name: str, contents: bytes, format: str, colour_bits: int, /) -> CloudInput: ...
    @staticmethod
    def from_arrays(
        name: str, arrays: dict[str, NDArray[Any]], colour_bits: int, /
    ) -> CloudInput: ...

class ScoreOptions:
    def __init__(
        self,
        *,
        metrics: Sequence[str],
        models: Sequence[str],
        parameters: Mapping[str, str],
        channels: int,
        align: bool,
        viewing_resolution: int,
        error_map_format: int | None,
        error_map_predictor: str,
        up_axis: int,
    ) -> None: ...

class Settings:
    def __init__(
        self,
        options: ScoreOptions,
        thread_count: int,
        device: str,
        model_directory: bytes,
        point_values: bool,
        /,
    ) -> None: ...

class Scorer:
    def __init__(self, settings: Settings, reference: CloudInput, cache_bytes: int, /) -> None: ...
    def score_clouds(self, clouds: Sequence[CloudInput], /) -> list[_Answer]: ...

class ConnectionOptions:
    address: str
    tls: bool
    tls_ca_file: str
    tls_cert_file: str
    tls_key_file: str
    tls_server_name: str
    token_file: str
    insecure: bool
    compress: bool
    timeout: float
    connect_timeout: float
    reconnect_timeout: float

class CancellationFlag:
    def set(self) -> None: ...

class Client:
    def __init__(self, options: ConnectionOptions, /) -> None: ...
    def score(
        self,
        options: ScoreOptions,
        reference: CloudInput,
        distorted: CloudInput,
        flag: CancellationFlag,
        /,
    ) -> _Answer: ...
    def describe(self) -> dict[str, Any]: ...

class Session:
    def __init__(self, client: Client, options: ScoreOptions, reference: CloudInput, /) -> None: ...
    def score(self, distorted: CloudInput, /) -> _Answer: ...
    def close(self) -> None: ...

def decode_to_arrays(cloud: CloudInput, /) -> dict[str, NDArray[Any]]: ...
def score_pairs(
    settings: Settings, pairs: Sequence[tuple[CloudInput, CloudInput]], /
) -> list[_Answer]: ...
def describe_metrics() -> list[dict[str, Any]]: ...
def compute_bd_rate(anchor: _Curve, tested: _Curve, is_lower_better: bool, /) -> float | None: ...
def compute_bd_quality(
    anchor: _Curve, tested: _Curve, is_lower_better: bool, /
) -> float | None: ...
def pool_frames(
    values: Sequence[float], is_lower_better: bool, /
) -> tuple[float, float, float, float, float, float, int, int]: ...
