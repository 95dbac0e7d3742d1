"""The report's page in a real browser, from real batches."""

import io

import numpy as np
import pytest
from batch.files import read_csv, write_csv, write_frames
from PIL import Image
from support import clouds
from viewer.browser import capture_pane, launch_chromium, open_page


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as chromium:
        yield chromium


@pytest.fixture
def run_batch(pcqa, server, tmp_path):
    def run(jobs, results):
        manifest = write_csv(tmp_path / "jobs.csv", jobs)
        return pcqa("batch", manifest, "--output", results, "--server", server.address)

    return run


def test_names_stay_text_from_the_manifest_to_the_browser(run_batch, pcqa, browser, tmp_path):
    names = ["=1+1", "<script>alert(1)<", "a,\"b\" 'c'", "-<img src=x onerror=alert(1)>"]
    codecs = ['"><script>alert(2)</script>', "@SUM(A1){{source}}"]
    jobs = []
    for i, name in enumerate(names):
        write_frames(tmp_path, [1, 2], noise=0.4 / (1 + i // 2 * 4), name=name)
        files = {"reference": "ref_%04d.ply", "distorted": f"{name}_%04d.ply", "frames": "1:2"}
        jobs.append(files | {"codec": codecs[i % 2], "bits": 1000 * (i + 1), "content": names[1]})
    jobs.append({"reference": "ref_0001.ply", "distorted": "</td><b>.ply", "codec": codecs[0]})
    results = tmp_path / "results.csv"
    assert "8 scored" in run_batch(jobs, results).stderr
    assert "8 kept" in run_batch(jobs, results).stderr
    cells = {cell for row in read_csv(results) for cell in row.values()}
    assert not [cell for cell in cells if cell.startswith(("=", "@", "-<"))]
    assert "'=1+1_0001.ply" in cells

    path = tmp_path / "report.html"
    assert pcqa("report", results, "--output", path, "--target", "3").returncode == 0
    with open_page(browser, path, viewport={"width": 1280, "height": 1400}) as page:
        texts = set(page.locator("td").all_text_contents())
        assert {*codecs, names[1], "</td><b>.ply"} <= texts
        assert {text.rpartition("_")[0] for text in texts} >= set(names)
        assert page.locator("script, img, link, [src], [onerror]").count() == 0
        assert page.locator("section").count() == 6 and page.locator("figure").count() == 3
        chart = page.locator("#curves figure > svg").screenshot()
    # Both curves are drawn.
    pixels = np.asarray(Image.open(io.BytesIO(chart)).convert("RGB"))
    for colour in [(0x3B, 0x6F, 0xE0), (0xE8, 0x79, 0x1A)]:
        assert (pixels == colour).all(axis=2).any(axis=0).sum() > 40


def test_pictures_of_the_worst_frames_link_to_their_viewers(
    run_batch, pcqa, server, browser, tmp_path
):
    jobs = []
    for name, noise in [("mild", 0.05), ("harsh", 0.5)]:
        write_frames(tmp_path, [1], noise, name, points=1500)
        jobs.append({"reference": "ref_0001.ply", "distorted": f"{name}_0001.ply"})
    (tmp_path / "out").mkdir()
    results, path = tmp_path / "out/results.csv", tmp_path / "my #1?.html"
    assert run_batch(jobs, results).returncode == 0

    def run_report(*flags):
        return pcqa("report", results, "--output", path, "--server", server.address, *flags)

    assert run_report("--pictures=1").returncode == 0
    with open_page(browser, path) as page:
        assert page.locator("script").count() == 0
        assert page.locator("img").evaluate_all("list => list.map(i => i.naturalWidth)") == [1836]
        page.click("text=Open in 3D")
        assert capture_pane(page, "map").std() > 10
        assert page.inner_text("[data-pane=distorted] p") == "harsh_0001.ply"
        assert "Worst region 1 of" in page.inner_text("#worst")

    other_file = tmp_path / "my #1?_viewers/2.html"
    other_file.write_text("my only copy")
    assert run_report("--pictures").returncode == 2 and other_file.read_text() == "my only copy"

    (tmp_path / "harsh_0001.ply").unlink()
    process = run_report("--pictures", "--overwrite")
    assert process.returncode == 2 and "no picture of harsh_0001.ply" in process.stderr
    assert path.read_text().count("<img ") == 1
    assert "needs one HTML page" in pcqa("report", results, "--pictures").stderr


def test_pictures_take_the_input_format(run_batch, pcqa, server, tmp_path):
    reference = clouds.make_sphere(colour=False)
    for name, cloud in {"ref.raw": reference, "dec.raw": clouds.add_noise(reference)}.items():
        columns = [*(cloud[axis] for axis in "xyz"), np.full(len(cloud), 0.5)]
        np.column_stack(columns).astype("<f4").tofile(tmp_path / name)
    results, path = tmp_path / "results.csv", tmp_path / "report.html"
    job = {"reference": "ref.raw", "distorted": "dec.raw", "input_format": "kitti"}
    assert run_batch([job], results).returncode == 0
    flags = ["--pictures", "--input-format", "kitti", "--server", server.address]
    assert pcqa("report", results, "--output", path, *flags).returncode == 0
    assert path.read_text().count("<img ") == 1
