"""The product as users get it: installed outside the checkout, with no extras."""

import subprocess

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
    if source == "wheel":
        uv("build", "--wheel", "--out-dir", tmp_path, ROOT)
        [package] = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("This copy of the source is not a git checkout.")
    programs = install(package, tmp_path / "venv")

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
