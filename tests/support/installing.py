"""Installs the product as users get it, at the versions that the tests pin."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def uv(*arguments, env=None):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True, env=env)


def install(package, venv):
    """Returns the new environment's folder of programs."""
    uv("venv", "--python", sys.executable, venv)
    pins = ROOT / "requirements-dev.txt"
    uv("pip", "install", "--python", venv / "bin" / "python", "--constraint", pins, package)
    return venv / "bin"
