"""The product as users get it: installed outside the checkout, with no extras."""

import os
import subprocess
import sys
from importlib.metadata import distributions

import pytest

from tests.support.installing import ROOT, install, uv
from tests.support.servers import serve

HOST_APP = """
from chalice import Chalice
from chalice.test import Client
from chalicelib import GREETING
from factkeep import Memory

app = Chalice("host")
memory = Memory(data="memory")

@app.route("/greet/{user}")
def greet(user):
    memory.bind(user).save("name", user.title())
    return GREETING + memory.bind(app.current_request.uri_params["user"]).get("name")

with Client(app) as client:
    print(client.http.get("/greet/ivan").body.decode())
"""


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_serves_and_runs_inside_another_chalice_app(source, tmp_path):
    programs = install(ROOT, source, tmp_path)

    with serve(command=[programs / "factkeep"], cwd=tmp_path) as site:
        agent = site.agent().at("ivan")
        agent.save("city", "живёт в Москве")
        assert agent.keys(query="москва") == ["city"]
        assert "<title>" in site.http.get("/").text
    assert (tmp_path / "factkeep-data").is_dir()

    host = tmp_path / "host"
    (host / "chalicelib").mkdir(parents=True)
    (host / "chalicelib" / "__init__.py").write_text("GREETING = 'Hello, '")
    (host / "app.py").write_text(HOST_APP)
    assert subprocess.check_output([programs / "python", "app.py"], cwd=host) == b"Hello, Ivan\n"
    assert not list(programs.parent.glob("lib/*/site-packages/chalicelib"))


@pytest.fixture(scope="module")
def requirements(tmp_path_factory):
    """What the wheel asks for, built as on each C library."""
    found = {}
    for libc in ("glibc", "musl"):
        folder = tmp_path_factory.mktemp(libc)
        if libc == "musl":
            # PEP 600's way for a system to say that it takes no glibc wheels.
            (folder / "_manylinux.py").write_text("manylinux_compatible = lambda *tag: False")
        uv("build", "--wheel", "--out-dir", folder, ROOT, env=os.environ | {"PYTHONPATH": folder})
        [wheel] = folder.glob("*.whl")
        [metadata] = distributions(path=[str(wheel)])
        found[libc] = "\n".join(line for line in metadata.requires if "extra ==" not in line)
    return found


@pytest.mark.skipif(sys.platform != "linux", reason="It builds as glibc and musl would.")
@pytest.mark.parametrize(
    ("platform", "python", "has_model"),
    [
        ("aarch64-apple-darwin", "3.13", True),
        ("x86_64-manylinux_2_28", "3.15", False),
        ("x86_64-apple-darwin", "3.13", False),
        ("x86_64-unknown-linux-musl", "3.13", False),
    ],
)
def test_every_dependency_has_a_wheel(requirements, platform, python, has_model, tmp_path):
    wanted, resolved = tmp_path / "wanted.in", tmp_path / "resolved.txt"
    wanted.write_text(requirements["musl" if "musl" in platform else "glibc"])
    uv(
        *("pip", "compile", wanted, "--output-file", resolved, "--only-binary", ":all:"),
        *("--constraint", ROOT / "requirements-dev.txt"),
        *("--python-platform", platform, "--python-version", python),
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"},
    )
    assert ("\nonnxruntime==" in resolved.read_text()) == has_model
