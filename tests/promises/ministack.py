"""MiniStack, a stricter DynamoDB emulator than moto. It needs a venv of its own."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

VERSION = "1.5.33"
_VENV = Path(__file__).parents[2] / ".venv-ministack"


def _installed():
    _VENV.mkdir(exist_ok=True)
    stamp = _VENV / f"has-{VERSION}"
    with FileLock(_VENV / "lock"):
        if not stamp.exists():
            subprocess.run([sys.executable, "-m", "venv", _VENV], check=True)
            install = ["-m", "pip", "install", "-q", "--no-compile", f"ministack=={VERSION}"]
            subprocess.run([_VENV / "bin/python", *install], check=True)
            stamp.touch()
    return _VENV / "bin/python"


@contextmanager
def ministack_server(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "BIND_HOST": "127.0.0.1",
        "GATEWAY_PORT": str(port),
        "SERVICES": "dynamodb",
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        "LOG_LEVEL": "ERROR",
        "TMPDIR": str(folder),
        # It would otherwise ask this machine's Docker to remove containers as it starts.
        "DOCKER_HOST": f"unix://{folder}/none",
    }
    aws = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
    command = [_installed(), "-c", "from ministack.app import main; main()"]
    with subprocess.Popen(command, env=aws | settings, cwd=folder) as process:
        try:
            while not _listening(port):
                assert process.poll() is None, "MiniStack ended before it served"
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
