"""Builds deployment.zip and template.json.

Chalice packs the zip and writes the first template. The libraries are installed for it beforehand,
because its own installer takes the builder's Python, skips bytecode and forgives a missing wheel.
"""

import hashlib
import io
import json
import shutil
import subprocess
import tempfile
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import chalice
from chalice.config import Config
from chalice.package import PackageOptions, create_app_packager

from factkeep import VERSION
from factkeep.service.search.model.choice import BUNDLED
from factkeep.service.search.model.preparation import prepare
from infra import target
from infra.errors import InfraError
from infra.stack.language import Json
from infra.stack.template import tenant_template

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "dist" / "lambda"
ZIP = "deployment.zip"
TEMPLATE = "template.json"

_UNUSED = (
    ".lock",
    "bin",
    "**/__pycache__",
    "**/*.pyi",
    "*.dist-info/RECORD",
    "numpy/**/tests",
    "onnxruntime/capi/libonnxruntime.so.*",
    *(f"onnxruntime/{part}" for part in ("datasets", "quantization", "tools", "transformers")),
    "aws_lambda_powertools/event_handler",
    "boto3/data",
    "boto3/examples",
)
_NOT_FOR_LAMBDA = ("adapters", "cli", "client", "local", "__main__.py", "convert.py", "download.py")
# Besides saving 25 MB, a client starts sooner with few services to list.
_AWS_SERVICES = {"dynamodb", "sqs"}


@dataclass(frozen=True)
class Package:
    zip: Path
    template: Json

    @classmethod
    def open(cls, folder: Path) -> Self:
        if not ((folder / ZIP).is_file() and (folder / TEMPLATE).is_file()):
            raise InfraError(f"{folder} has no {ZIP} and {TEMPLATE}. Run `make package`.")
        return cls(folder / ZIP, json.loads((folder / TEMPLATE).read_bytes()))

    @property
    def key(self) -> str:
        """Its name in S3, which changes exactly when its content does."""
        return str(self.template["Parameters"]["CodeKey"]["Default"])


class _Config(Config):
    @property
    def lambda_python_version(self) -> str:
        return target.RUNTIME


class _Offline(PackageOptions):
    """Chalice would make an AWS client to learn this."""

    def __init__(self) -> None:
        pass

    def service_principal(self, service: str) -> str:
        return f"{service}.amazonaws.com"


def build(folder: Path = FOLDER, requirements: Path = ROOT / "requirements.txt") -> Package:
    python = target.interpreter()
    with tempfile.TemporaryDirectory(prefix="factkeep-") as scratch:
        project = Path(scratch)
        tree = project / "vendor"
        _install(requirements, tree)
        _add_service(tree)
        key = f"{VERSION}-{_digest(tree)}.zip"
        _compile(python, tree)
        _check_size(tree)
        template = tenant_template(_run_chalice(project), key)
        folder.mkdir(parents=True, exist_ok=True)
        # An interrupted build must not pair a template with another build's zip.
        (folder / TEMPLATE).unlink(missing_ok=True)
        shutil.move(project / "out" / ZIP, folder / ZIP)
        (folder / TEMPLATE).write_text(json.dumps(template, indent=1) + "\n")
    return Package.open(folder)


def _install(requirements: Path, tree: Path) -> None:
    done = target.uv(
        *("pip", "install", "--target", tree, "--requirements", requirements, "--no-deps"),
        *("--python", target.interpreter(), "--python-platform", target.PLATFORM),
        *("--only-binary", ":all:", "--link-mode", "copy", "--quiet"),
    )
    if done.returncode:
        raise InfraError(
            f"Could not get every wheel in {requirements.name} for {target.RUNTIME} on "
            f"{target.PLATFORM}:\n{done.stderr.strip()}"
        )
    unused = [path for pattern in _UNUSED for path in tree.glob(pattern)]
    unused += (
        p for p in tree.glob("botocore/data/*") if p.is_dir() and p.name not in _AWS_SERVICES
    )
    for path in unused:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _add_service(tree: Path) -> None:
    litter = shutil.ignore_patterns("__pycache__", ".*", BUNDLED.name, *_NOT_FOR_LAMBDA)
    shutil.copy(ROOT / "app.py", tree)
    shutil.copytree(ROOT / "chalicelib", tree / "chalicelib", ignore=litter)
    if (model := prepare("")) is not None:
        shutil.copytree(model, tree / BUNDLED.relative_to(ROOT))
    # Only so that they get bytecode: Chalice adds these two itself.
    (tree / "chalice").mkdir()
    for name in ("__init__.py", "app.py"):
        shutil.copy(Path(chalice.__file__).with_name(name), tree / "chalice")


def _files(tree: Path) -> list[Path]:
    return sorted(path for path in tree.rglob("*") if path.is_file())


def _digest(tree: Path) -> str:
    """Taken before compiling, since bytecode varies with the compiler's patch release."""
    whole = hashlib.sha256(target.RUNTIME.encode())
    for path in _files(tree):
        whole.update(path.relative_to(tree).as_posix().encode() + b"\0")
        whole.update(hashlib.sha256(path.read_bytes()).digest())
    return whole.hexdigest()[:20]


def _compile(python: Path, tree: Path) -> None:
    # A zip loses the times that ordinary bytecode is checked against, and Lambda cannot write any.
    options = ["-q", "-j0", "--invalidation-mode", "unchecked-hash", "-d", target.TASK_ROOT]
    done = subprocess.run(
        [str(python), "-I", "-m", "compileall", *options, str(tree)], capture_output=True, text=True
    )
    if done.returncode:
        raise InfraError(f"Could not compile for {target.RUNTIME}:\n{done.stdout}{done.stderr}")
    for path in _files(tree):
        # Lambda runs as another user, whatever the builder's umask.
        path.chmod(0o644)


def _check_size(tree: Path) -> None:
    size = sum(path.stat().st_size for path in _files(tree))
    if size >= target.UNZIPPED_BYTES:
        raise InfraError(
            f"The package is {size // 2**20} MB unzipped, and Lambda takes "
            f"{target.UNZIPPED_BYTES // 2**20} MB."
        )


def _run_chalice(project: Path) -> Any:
    from app import app

    tree = project / "vendor"
    for name in ("app.py", "chalicelib"):
        (tree / name).rename(project / name)
    for source in tree.glob("chalice/*.py"):
        source.unlink()
    given = {"chalice_app": app, "project_dir": str(project)}
    # The stack brings its own role.
    no_role = {"manage_iam_role": False, "iam_role_arn": "none"}
    config = _Config(
        user_provided_params=given | no_role,
        config_from_disk=json.loads((ROOT / ".chalice" / "config.json").read_bytes()),
    )
    with redirect_stdout(io.StringIO()):
        packager = create_app_packager(config, _Offline())
        packager.package_app(config, str(project / "out"), config.chalice_stage)
    return json.loads((project / "out" / "sam.json").read_bytes())
