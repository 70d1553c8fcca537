import copy
import io
import json
import re
import zipfile
from contextlib import closing, redirect_stderr, redirect_stdout
from types import SimpleNamespace

import pytest

from infra import cli, package
from tests.infra.cloud import Cloud
from tests.support.site import Site


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lambda")
    with pytest.MonkeyPatch.context() as patch:
        # The build needs no AWS account.
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_DEFAULT_REGION"):
            patch.delenv(name)
        assert cli.main(["package", "--out", str(folder)]) == 0
    return package.Package.open(folder)


@pytest.fixture(scope="session")
def task_root(built, tmp_path_factory):
    root = tmp_path_factory.mktemp("task")
    with zipfile.ZipFile(built.zip) as archive:
        archive.extractall(root)
    return root


@pytest.fixture(scope="session")
def function_log(tmp_path_factory):
    return tmp_path_factory.mktemp("log") / "functions.log"


@pytest.fixture(scope="module")
def cloud(aws, task_root, function_log):
    with (
        pytest.MonkeyPatch.context() as patch,
        function_log.open("a") as log,
        closing(Cloud(patch, aws, task_root, log)) as cloud,
    ):
        yield cloud


class Team:
    """A platform team: a folder of tenant files, and the commands."""

    def __init__(self, folder, built):
        self.folder, self._built = folder, built

    def write(self, name, region="eu-central-1", more=""):
        (self.folder / f"{name}.toml").write_text(f'name = "{name}"\nregion = "{region}"\n{more}')

    def release(self, name, edit=lambda template: None):
        """The real template with a token zip, which moto stores faster. The real one still runs."""
        folder = self.folder / name
        folder.mkdir(exist_ok=True)
        template = copy.deepcopy(self._built.template)
        template["Parameters"]["CodeKey"]["Default"] = f"{name}.zip"
        edit(template)
        (folder / package.TEMPLATE).write_text(json.dumps(template))
        with zipfile.ZipFile(folder / package.ZIP, "w") as archive:
            archive.writestr("app.py", name)
        return folder

    def run(self, command, *arguments, package=None, status=0):
        if command in ("plan", "deploy"):
            arguments = (*arguments, "--package", str(package or self.release("first")))
        with redirect_stdout(io.StringIO()) as said, redirect_stderr(said):
            ended = cli.main([command, *arguments, "--tenants", str(self.folder)])
        assert ended == status, said.getvalue()
        assert "Traceback" not in said.getvalue(), said.getvalue()
        return said.getvalue()

    def add(self, name, region="eu-central-1", more="", **how):
        self.write(name, region, more)
        return self.site(name, self.run("deploy", name, **how))

    def site(self, name, said):
        """The tenant as a first deploy announced it."""
        url, admin, agent = (
            re.search(rf"\[{name}\] {label}: (\S+)", said)[1]
            for label in ("Console and API", "Admin key", "Agent key")
        )
        site = Site(url, admin)
        return SimpleNamespace(**vars(site), site=site, ivan=site.caller(agent, "ivan", "chat"))


@pytest.fixture(scope="module")
def make_team(cloud, built, tmp_path_factory):
    return lambda: Team(tmp_path_factory.mktemp("tenants"), built)


@pytest.fixture
def team(make_team, cloud):
    yield make_team()
    for faults in (cloud.failing, cloud.denied, cloud.revoked, cloud.invalid):
        faults.clear()
    cloud.concurrency = 1_000
    cloud.recycle()
