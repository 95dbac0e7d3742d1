"""Perceptual quality scores for compressed point clouds. See docs/python.md."""

from pcqa._analysis import PooledValues, bd_quality, bd_rate, pool_frames
from pcqa._client import Client, Session
from pcqa._errors import DeviceError, InputError, LimitError, ServerError
from pcqa._native import __version__
from pcqa._point_cloud import CloudLike, PointCloud, read_cloud
from pcqa._results import Assessment, ErrorMap, Finding, MetricResult, to_dataframe
from pcqa._scoring import Scorer, compute_pointpca2, describe_metrics, score, score_many

__all__ = [
    "Assessment",
    "Client",
    "CloudLike",
    "DeviceError",
    "ErrorMap",
    "Finding",
    "InputError",
    "LimitError",
    "MetricResult",
    "PointCloud",
    "PooledValues",
    "Scorer",
    "ServerError",
    "Session",
    "__version__",
    "bd_quality",
    "bd_rate",
    "compute_pointpca2",
    "describe_metrics",
    "pool_frames",
    "read_cloud",
    "score",
    "score_many",
    "to_dataframe",
]
