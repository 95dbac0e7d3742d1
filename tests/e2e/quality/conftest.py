import json

import pytest
from pcqa_train import ply
from pcqa_train.builtin.distortions import Cloud
from support import programs


@pytest.fixture(scope="session")
def synthetic_cloud(tmp_path_factory):
    """A synthetic cloud of a size and colouring that training did not see."""
    directory = tmp_path_factory.mktemp("synthetic_cloud")
    process = programs.run(
        "pcqa-example", directory, "--points", 20000, "--variant", 9, "--frame", 17
    )
    assert process.returncode == 0, process.stderr
    return Cloud.read(directory / "reference.ply")


@pytest.fixture
def score_clouds(pcqa, server, tmp_path):
    """`score_clouds([reference, *distorted], *flags)` returns results for paths or clouds."""

    def run(clouds, *flags):
        paths = [
            cloud.write(tmp_path / f"{index}.ply") if isinstance(cloud, Cloud) else cloud
            for index, cloud in enumerate(clouds)
        ]
        scored = pcqa("score", *paths, "--server", server.address, "--format", "json", *flags)
        assert scored.returncode == 0, scored.stderr
        return [each for line in scored.stdout.splitlines() for each in json.loads(line)["results"]]

    return run


@pytest.fixture
def compute_scores(score_clouds):
    return lambda *args: [result["score"] for result in score_clouds(*args)]


@pytest.fixture
def transform_files(tmp_path):
    """`transform_files(paths, transform)` writes copies with `transform(positions)` as doubles."""

    def rewrite(path, transform):
        positions, colours = ply.read(path)
        return ply.write(tmp_path / path.name, transform(positions), colours, "double")

    return lambda paths, transform: [rewrite(path, transform) for path in paths]
