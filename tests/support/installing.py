"""Installs the product as users get it, at the versions that the tests pin."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def uv(*arguments, env=None):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True, env=env)


def install(project, source, folder):
    """From a "wheel" or from "git". Returns the new environment's folder of programs."""
    if source == "wheel":
        uv("build", "--wheel", "--out-dir", folder, project)
        [package] = folder.glob("*.whl")
    elif (ROOT / ".git").exists():
        inner = "" if project == ROOT else f"#subdirectory={project.relative_to(ROOT)}"
        package = f"git+{ROOT.as_uri()}{inner}"
    else:
        pytest.skip("This copy of the source is not a git checkout.")
    programs = folder / "venv" / "bin"
    uv("venv", "--python", sys.executable, programs.parent)
    pins = ROOT / "requirements-dev.txt"
    uv("pip", "install", "--python", programs / "python", "--constraint", pins, package)
    return programs
