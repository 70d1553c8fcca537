"""The product as users get it: installed outside the checkout, with no extras."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.servers import serve

ROOT = Path(__file__).parents[2]


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_serves_the_api_and_the_console(source, tmp_path):
    if source == "wheel":
        uv("build", "--wheel", "--out-dir", tmp_path, ROOT)
        [package] = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("This copy of the source is not a git checkout.")
    programs = tmp_path / "venv" / "bin"
    uv("venv", "--python", sys.executable, programs.parent)
    pins = ROOT / "requirements-dev.txt"
    uv("pip", "install", "--python", programs / "python", "--constraint", pins, package)

    with serve(command=[programs / "factkeep"], cwd=tmp_path) as site:
        agent = site.agent().at("ivan")
        agent.save("city", "живёт в Москве")
        assert agent.keys(query="москва") == ["city"]
        assert "<title>" in site.http.get("/").text
    assert (tmp_path / "factkeep-data").is_dir()
