"""Results, built from the protocol's Answer message in the form of a dict."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pcqa._errors import InputError, make_error, replace_flags

if TYPE_CHECKING:
    import pandas
    from numpy.typing import NDArray

_PLY_TYPES = {b"float": "<f4", b"double": "<f8", b"uchar": "u1"}
_PRINTED_VALUE_COUNT = 6


@dataclass(frozen=True)
class Finding:
    """A diagnostic. Local damage has a `centre` and `radius`, in the reference's coordinates."""

    kind: str
    message: str
    centre: tuple[float, float, float] | None = None
    radius: float | None = None


@dataclass(frozen=True, repr=False)
class MetricResult:
    """One metric's values. `score` is 5 plus all `contributions` and `adjustments`."""

    metric: str
    score: float | None  # None without a model; `no_score_reason` may say why.
    low: float | None
    high: float | None
    resolvable_difference: float | None
    model: str
    predictors: dict[str, float]
    contributions: dict[str, float]
    meanings: dict[str, str]  # What each predictor measures.
    adjustments: dict[str, float]
    findings: tuple[Finding, ...]
    parameters: dict[str, str]
    no_score_reason: str
    device: str
    error: str | None  # Set if this metric alone failed.

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def __repr__(self) -> str:
        if self.error:
            return f"{self.metric}: failed: {self.error}"
        if self.score is None:
            values = [f"{name} {value:.6g}" for name, value in self.predictors.items()]
            omitted = ["..."] if len(values) > _PRINTED_VALUE_COUNT else []
            headline = ", ".join(values[:_PRINTED_VALUE_COUNT] + omitted)
        else:
            headline = f"{self.score:.2f} out of 5 ({self.model})"
        notes = [f"no score: {self.no_score_reason}"] if self.no_score_reason else []
        notes += [f"{finding.kind}: {finding.message}" for finding in self.findings]
        return "\n  ".join([f"{self.metric}: {headline}", *notes])


@dataclass(frozen=True, repr=False)
class ErrorMap:
    """The contents of a PLY, PNG or HTML file. A PLY map also gives its points as arrays."""

    contents: bytes

    def save(self, path: str | os.PathLike[str]) -> None:
        with open(path, "wb") as file:
            file.write(self.contents)

    @property
    def positions(self) -> NDArray[Any]:
        return self._stack_columns("x", "y", "z")

    @property
    def colours(self) -> NDArray[Any]:
        return self._stack_columns("red", "green", "blue")

    @property
    def values(self) -> NDArray[Any]:
        return np.array(self._parse_vertices()["quality"])

    @property
    def is_stray(self) -> NDArray[np.bool_]:
        """True for the distorted cloud's stray points, which follow the reference's points."""
        return np.array(self._parse_vertices()["scalar_stray"], dtype=bool)

    def _stack_columns(self, *names: str) -> NDArray[Any]:
        vertices = self._parse_vertices()
        return np.column_stack([vertices[name] for name in names])

    def _parse_vertices(self) -> NDArray[Any]:
        if not self.contents.startswith(b"ply"):
            raise InputError('only error_map="ply" gives arrays')
        header, _, body = self.contents.partition(b"\nend_header\n")
        lines = [line.split() for line in header.splitlines() if line.startswith(b"property")]
        return np.frombuffer(body, [(name.decode(), _PLY_TYPES[kind]) for _, kind, name in lines])

    def __repr__(self) -> str:
        return f"ErrorMap({len(self.contents):,} bytes)"


@dataclass(frozen=True, repr=False, eq=False)
class Assessment(Mapping[str, MetricResult]):
    """The results for one distorted cloud, by metric name."""

    reference: str
    distorted: str
    results: dict[str, MetricResult]
    reference_counts: dict[str, int]  # "points", "dropped" and "duplicates".
    distorted_counts: dict[str, int]
    error_map: ErrorMap | None = None
    # By predictor, one value for each finite point of the reference, in its original order.
    point_values: dict[str, NDArray[np.float32]] | None = None

    @property
    def score(self) -> float | None:
        """The score of the first metric that has one."""
        return next((r.score for r in self.results.values() if r.score is not None), None)

    def __getitem__(self, metric: str) -> MetricResult:
        if metric not in self.results:
            raise KeyError(f"{metric!r} is not among the requested metrics: {', '.join(self)}")
        return self.results[metric]

    def __iter__(self) -> Iterator[str]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def to_dict(self) -> dict[str, Any]:
        """Plain Python values, without the error map and the per-point values."""
        return {
            "reference": self.reference,
            "distorted": self.distorted,
            "results": [result.to_dict() for result in self.results.values()],
            "reference_counts": dict(self.reference_counts),
            "distorted_counts": dict(self.distorted_counts),
        }

    def to_pandas(self) -> pandas.DataFrame:
        return to_dataframe(self)

    def __repr__(self) -> str:
        lines = [line for result in self.results.values() for line in repr(result).splitlines()]
        return "\n  ".join([f"{self.distorted} against {self.reference}", *lines])


def to_dataframe(assessments: Assessment | Iterable[Assessment | InputError]) -> pandas.DataFrame:
    """One row for each assessment and metric, with a column for each predictor. Needs pandas.

    An InputError, from `return_errors=True`, gives a row that has only the column "error".
    """
    import pandas

    items = [assessments] if isinstance(assessments, Assessment) else assessments
    return pandas.DataFrame(row for item in items for row in _to_rows(item))


def _to_rows(item: Assessment | InputError) -> list[dict[str, Any]]:
    if isinstance(item, InputError):
        return [{"error": str(item)}]
    return [
        {"reference": item.reference, "distorted": item.distorted}
        | {name: getattr(result, name) for name in ("metric", "model", "score", "low", "high")}
        | {"findings": " ".join(finding.kind for finding in result.findings), "error": result.error}
        | result.predictors
        for result in item.values()
    ]


def to_assessment(answer: dict[str, Any]) -> Assessment:
    """Raises the answer's error, if it has one."""
    if error := answer.get("error"):
        raise make_error(error["cause"], error["message"])
    counts = [
        {name: answer[cloud][name] for name in ("points", "dropped", "duplicates")}
        for cloud in ("reference_counts", "distorted_counts")
    ]
    return Assessment(
        reference=answer["reference"],
        distorted=answer["distorted"],
        results={result["metric"]: _to_metric_result(result) for result in answer["results"]},
        reference_counts=counts[0],
        distorted_counts=counts[1],
        error_map=ErrorMap(answer["error_map"]) if answer["error_map"] else None,
        point_values=answer.get("point_values"),
    )


def _to_finding(finding: dict[str, Any]) -> Finding:
    location = finding.get("location")
    centre, radius = (tuple(location["centre"]), location["radius"]) if location else (None, None)
    return Finding(finding["kind"], replace_flags(finding["message"]), centre, radius)


def _to_metric_result(result: dict[str, Any]) -> MetricResult:
    values, contributions, meanings = result["predictors"]
    return MetricResult(
        metric=result["metric"],
        score=result.get("score"),
        low=result.get("low"),
        high=result.get("high"),
        resolvable_difference=result.get("resolvable_difference"),
        model=result["model"],
        predictors=values,
        contributions=contributions if "score" in result else {},
        meanings=meanings,
        adjustments={entry["name"]: entry["contribution"] for entry in result["adjustments"]},
        findings=tuple(map(_to_finding, result["findings"])),
        # The order of a protobuf map differs from call to call.
        parameters=dict(sorted(result["parameters"].items())),
        no_score_reason=replace_flags(result["no_score_reason"]),
        device=result["device"],
        error=replace_flags(result["error"]) if "error" in result else None,
    )
