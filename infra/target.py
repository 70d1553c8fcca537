"""The Lambda runtime that the zip is built for, whichever Python builds it."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from infra.errors import InfraError

PYTHON = "3.13"
RUNTIME = f"python{PYTHON}"
# Amazon Linux 2023 has glibc 2.34. On arm64, Lambda hides files that onnxruntime reads.
PLATFORM = "x86_64-manylinux_2_34"
TASK_ROOT = "/var/task"
UNZIPPED_BYTES = 250 * 2**20


def uv(*arguments: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "uv", *map(str, arguments)]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


@cache
def interpreter() -> Path:
    """A Python of the runtime's version, for any platform: bytecode depends on nothing else."""
    wanted = f"cpython@{PYTHON}"
    if f"{sys.version_info.major}.{sys.version_info.minor}" == PYTHON:
        return Path(sys.executable)

    def find() -> str:
        # A pyenv shim runs only a version that is selected.
        return uv("python", "find", "--system", wanted, PYENV_VERSION=PYTHON).stdout.strip()

    if found := find():
        return Path(found)
    fetched = uv("python", "install", "--no-bin", "--no-registry", wanted)
    if found := find():
        return Path(found)
    raise InfraError(
        f"The zip's bytecode needs Python {PYTHON}. None is on PATH, and uv could not fetch one. "
        f"Install it in any way, and put python{PYTHON} on PATH.\n{fetched.stderr.strip()}"
    )
