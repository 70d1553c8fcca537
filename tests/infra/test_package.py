import subprocess
import zipfile

import pytest

from infra import package, target
from infra.errors import InfraError

pytestmark = pytest.mark.xdist_group("infra")


def test_the_zip_fits_lambda_and_every_module_has_bytecode_that_needs_no_clock(built):
    with zipfile.ZipFile(built.zip) as archive:
        entries, names = archive.infolist(), archive.namelist()
        header = archive.read("chalice/__pycache__/app.cpython-313.pyc")[:8]
    assert sum(entry.file_size for entry in entries) < 250 * 2**20
    assert len(names) == len(set(names))
    assert all(entry.external_attr >> 16 & 0o004 for entry in entries)
    compiled = {
        n.replace("__pycache__/", "").replace(".cpython-313.pyc", ".py")
        for n in names
        if n.endswith(".pyc")
    }
    assert compiled == {name for name in names if name.endswith(".py")}
    assert header == (3571).to_bytes(2, "little") + b"\r\n" + (1).to_bytes(4, "little")


def test_every_module_of_the_service_imports_with_nothing_but_the_zip(task_root):
    """Some load only on a rare request, and their libraries must be there too."""
    source = task_root / "chalicelib"
    paths = (path.relative_to(source) for path in source.glob("**/*.py"))
    modules = [".".join(path.with_suffix("").parts).removesuffix(".__init__") for path in paths]
    program = f"import sys; sys.path.insert(0, '.'); import app, openpyxl, {', '.join(modules)}"
    program += "; import botocore.session as s; s.Session().get_service_model('sqs')"
    subprocess.run([target.interpreter(), "-ISBc", program], cwd=task_root, check=True)


def test_the_same_sources_get_the_same_name_in_any_folder(built, tmp_path):
    """Or a repeated deploy, which builds again, would change the functions."""
    package._install(package.ROOT / "requirements.txt", tmp_path)
    package._add_service(tmp_path)
    assert package._digest(tmp_path) in built.key
    (tmp_path / "chalicelib/factkeep/service/console" / "index.html").write_text("changed")
    assert package._digest(tmp_path) not in built.key


def test_a_missing_wheel_fails_the_build(tmp_path):
    # This release has wheels only for older Pythons.
    (tmp_path / "requirements.txt").write_text("numpy==1.26.4\n")
    with pytest.raises(InfraError, match=r"(?s)every wheel .* for python3\.13.*numpy==1\.26\.4"):
        package.build(tmp_path / "out", tmp_path / "requirements.txt")
    assert not (tmp_path / "out").exists()


def test_a_package_past_the_limit_fails_the_build(tmp_path, monkeypatch):
    monkeypatch.setattr(target, "UNZIPPED_BYTES", 50 * 2**20)
    (tmp_path / "requirements.txt").write_text("jmespath==1.1.0\n")
    with pytest.raises(InfraError, match="MB unzipped, and Lambda takes 50 MB"):
        package.build(tmp_path / "out", tmp_path / "requirements.txt")


def test_a_missing_interpreter_gets_a_plain_message(monkeypatch):
    monkeypatch.setattr(target, "PYTHON", "3.99")
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    with pytest.raises(InfraError, match=r"put python3\.99 on PATH"):
        target.interpreter.__wrapped__()
