"""The interactive error map, in a real browser."""

import numpy as np
import pytest
from support import clouds
from viewer.browser import capture_pane, launch_chromium, open_page

BACKGROUND = (0x1B, 0x1E, 0x26)
HOSTILE_NAMES = ["<img src=x onerror=alert(1)>{{style}}.ply", "\"'><script>alert(2)<!--é.ply"]


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as chromium:
        yield chromium


@pytest.fixture(scope="module")
def write_viewer(pcqa, server, tmp_path_factory):
    def write(reference, distorted, *flags, names=("reference.ply", "distorted.ply")):
        directory = tmp_path_factory.mktemp("viewer")
        files = map(clouds.write_ply, [directory / name for name in names], [reference, distorted])
        page = directory / "map.html"
        process = pcqa("score", *files, "--server", server.address, "--error-map", page, *flags)
        assert process.returncode == 0, process.stderr
        return page

    return write


@pytest.fixture(scope="module")
def damaged_viewer(write_viewer):
    """A blue sphere whose decode has a red patch low on its far side."""
    reference = clouds.make_sphere(12_000)
    reference["red"], reference["green"], reference["blue"] = 30, 90, 200
    positions = np.column_stack([reference[axis] for axis in "xyz"])
    cosine = positions @ [0.48, -0.36, -0.8] / np.linalg.norm(positions, axis=1)
    distorted = reference.copy()
    distorted["red"][cosine > 0.985], distorted["blue"][cosine > 0.985] = 250, 0
    return write_viewer(reference, distorted, names=HOSTILE_NAMES)


def find_drawn(pixels):
    return np.abs(pixels - BACKGROUND).sum(axis=2) > 20


def find_red(pixels):
    return (pixels[..., 0] > 150) & (pixels[..., 1] < 110) & (pixels[..., 2] < 40)


def find_worst_colour(pixels):
    return (pixels[..., 0] > 180) & (pixels[..., 1] > 0.9 * pixels[..., 0]) & (pixels[..., 2] < 160)


def test_the_jump_centres_a_hidden_patch_in_every_pane(browser, damaged_viewer):
    with open_page(browser, damaged_viewer, reduced_motion="no-preference") as page:
        panes = [capture_pane(page, name) for name in ("reference", "distorted", "map")]
        assert all(0.2 < find_drawn(pixels).mean() < 0.8 for pixels in panes)
        assert find_red(panes[1]).mean() < 0.002

        page.click("#worst")
        assert not find_red(capture_pane(page, "reference")).any()
        for name, find_patch in [("distorted", find_red), ("map", find_worst_colour)]:
            patch = find_patch(capture_pane(page, name))
            assert patch.mean() > 0.02
            assert np.argwhere(patch).mean(axis=0) / patch.shape == pytest.approx(0.5, abs=0.04)


def test_each_control_changes_the_view(browser, damaged_viewer):
    with open_page(browser, damaged_viewer) as page:
        page.keyboard.press("w")
        page.keyboard.press("f")
        assert not find_red(capture_pane(page, "reference")).any()
        page.keyboard.press("f")
        patch_size = find_red(capture_pane(page, "distorted")).sum()
        assert patch_size > 1000

        page.mouse.move(480, 240)
        for _ in range(5):
            page.mouse.wheel(0, 100)
        page.mouse.click(480, 240)  # Waits until the wheel events are handled.
        assert 0 < find_red(capture_pane(page, "distorted")).sum() < 0.7 * patch_size

        page.mouse.down()
        page.mouse.move(680, 240)
        page.mouse.up()
        assert find_red(capture_pane(page, "distorted")).sum() < 0.05 * patch_size

        page.keyboard.press("r")
        drawn_count = find_drawn(capture_pane(page, "distorted")).sum()
        page.fill("#point-size", "-2")
        assert find_drawn(capture_pane(page, "distorted")).sum() < 0.7 * drawn_count

        # Only colour is damaged.
        page.fill("#point-size", "0")
        page.keyboard.press("w")
        page.select_option("#field", "t_mu_v")
        assert find_worst_colour(capture_pane(page, "map")).sum() > 1000
        assert page.inner_text("#ticks").split() == ["1", "0.95", "0.9", "0.85", "0.8"]
        page.select_option("#field", "g_pB2pA")
        assert not find_worst_colour(capture_pane(page, "map")).any()


def test_file_names_stay_text(browser, damaged_viewer):
    with open_page(browser, damaged_viewer) as page:
        assert page.locator("hgroup p").all_text_contents()[:2] == HOSTILE_NAMES
        assert HOSTILE_NAMES[1] in page.title()
        assert page.locator("img, [src], [href]").count() == 0
        assert page.inner_text("#thinning") == "Every point is shown."


def test_terrain_without_colour_is_seen_from_above_unless_the_axis_is_given(browser, write_viewer):
    terrain = np.zeros(3600, clouds.POSITION)
    terrain["x"], terrain["y"] = np.divmod(np.arange(3600), 60)
    terrain["z"] = np.sin(terrain["x"] / 9)

    def measure_aspect(*flags):
        viewport = {"width": 720, "height": 560}  # The width limits the view.
        with open_page(browser, write_viewer(terrain, terrain, *flags), viewport=viewport) as page:
            assert page.is_disabled("#worst")
            height, width = np.ptp(np.argwhere(find_drawn(capture_pane(page, "distorted"))), axis=0)
            return height / width

    assert 0.6 < measure_aspect() < 0.85
    assert measure_aspect("--up-axis", "y") == pytest.approx(1, abs=0.05)


def test_the_viewer_of_longdress_is_thinned_to_20_mb(pcqa, server, real_data, browser, tmp_path):
    files = real_data("clouds/longdress.ply"), real_data("clouds/longdress_gpcc_r6.ply")
    path = tmp_path / "map.html"
    assert pcqa("score", *files, "--server", server.address, "--error-map", path).returncode == 0
    assert path.stat().st_size <= 20_000_000
    with open_page(browser, path) as page:
        assert find_drawn(capture_pane(page, "distorted")).mean() > 0.1
        assert "of 857,966 reference points" in page.inner_text("#thinning")
