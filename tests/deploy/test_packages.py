"""The .deb files and the image, in a clean Debian root."""

import json
import shutil

import pytest
from fixtures.commands import require_tools, run_command

pytestmark = pytest.mark.slow


def test_the_image_scores_a_pair_as_an_ordinary_user(image, data, score_command, results):
    assert image.run("id", "-u") != "0\n"
    answer = image.run("pcqa", *score_command, mounts={"/data": data})
    assert json.loads(answer)["results"] == results


def test_the_image_does_not_serve_without_credentials(image):
    # On an empty network, in case it does.
    command = ["unshare", "--net", *image.build_command("timeout", "10", *image.entrypoint)]
    assert "--allow-insecure" in run_command(*command, status=2)


def test_image_has_certificate_authorities(image):
    bundle = image.directory / "etc/ssl/certs/ca-certificates.crt"
    assert "BEGIN CERTIFICATE" in bundle.read_text()


def test_server_package_does_not_depend_on_vtk(image):
    installed = image.list_packages()
    assert {"pcqa", "pcqa-server", "libpcl-kdtree1.13"} <= set(installed)
    assert not [name for name in installed if "vtk" in name or name.endswith("-dev")]


def test_client_package_does_not_depend_on_pcl(clean_root, packages, tmp_path):
    root = clean_root.copy(tmp_path / "root")
    root.run("apt-get", "update")

    def install(name, *flags):
        (file,) = packages.glob(f"{name}_*.deb")
        shutil.copy(file, root.directory)
        return root.run("apt-get", "install", "--yes", *flags, f"/{file.name}")

    install("pcqa")
    assert root.run("pcqa", "--version").startswith("pcqa ")
    assert not [name for name in root.list_packages() if "pcl" in name or name == "pcqa-server"]
    plan = install("libpcqa-client-dev", "--simulate")
    assert "Inst libgrpc++-dev" in plan and "Inst libpcl" not in plan
    shutil.rmtree(root.directory)


def test_systemd_accepts_the_installed_unit(image):
    require_tools("systemd-analyze")
    unit = [f"--root={image.directory}", "pcqa-server.service"]
    # The image has no systemd, and so none of the targets that every unit depends on.
    run_command("systemd-analyze", "verify", "--recursive-errors=no", *unit)
    # An exposure of at most 2.0, on a scale up to 10.
    run_command("systemd-analyze", "security", "--offline=yes", "--threshold=20", *unit)
