"""Runs the samples of README.md and docs/, each page in order, against a server of its own.

A page's Python blocks share their variables, and its shell blocks their exports. FACTKEEP_KEY is
the first agent's key. A comment on the line before a block changes how it is run:

    <!-- not run: REASON -->   only its syntax and its `factkeep` options are checked
    <!-- as admin -->          FACTKEEP_KEY is an admin key
    <!-- fails -->             it must end in an error
"""

import argparse
import ast
import json
import os
import re
import shlex
import subprocess
import sys
import textwrap
from contextlib import closing, nullcontext
from pathlib import Path
from typing import NamedTuple

import pytest

from factkeep import cli
from factkeep.service.api.app import App
from factkeep.service.bootstrap import Service
from factkeep.service.search.model.preparation import prepare
from factkeep.service.settings import Settings
from tests.connect.scripted import scripted_model
from tests.support.servers import ADMIN_KEY

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SHELLS = ("sh", "bash", "shell")
_BLOCK = re.compile(
    r"(?:^ *<!-- *(?P<marker>[^\n]*?) *-->\n+)?^ *```(?P<language>\w*)[^\n]*\n(?P<code>.*?)^ *```",
    re.MULTILINE | re.DOTALL,
)
_PRELUDE = """set -eo pipefail
curl() { command curl --silent --show-error --fail-with-body "$@"; }
trap 'env -0 > "$SAMPLE_EXPORTS"' EXIT
"""


class Sample(NamedTuple):
    where: str
    language: str
    code: str
    marker: str

    @property
    def runs(self):
        return self.language in ("python", *SHELLS) and not self.marker.startswith("not run")


def samples_of(page):
    text = page.read_text()
    return [
        Sample(
            f"{page}:{text.count(chr(10), 0, block.start('code'))}",
            block["language"],
            textwrap.dedent(block["code"]),
            block["marker"] or "",
        )
        for block in _BLOCK.finditer(text)
    ]


def _name(page):
    return str(page.relative_to(ROOT))


def _shell(code, exports):
    done = subprocess.run(
        ["bash", "-c", _PRELUDE + code],
        env=os.environ | {"SAMPLE_EXPORTS": str(exports)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, f"{code}\n{done.stdout}{done.stderr}"
    for entry in filter(None, exports.read_text().split("\0")):
        name, _, value = entry.partition("=")
        os.environ[name] = value


@pytest.fixture
def run_page(thread_server, tmp_path, monkeypatch):
    def run(page):
        samples, variables = samples_of(page), {"__name__": "__main__"}
        for sample in (sample for sample in samples if sample.runs):
            key = os.environ["FACTKEEP_KEY"]
            if sample.marker == "as admin":
                os.environ["FACTKEEP_KEY"] = ADMIN_KEY
            with pytest.raises(Exception) if sample.marker == "fails" else nullcontext():
                if sample.language == "python":
                    exec(compile(sample.code, sample.where, "exec"), variables)
                else:
                    _shell(sample.code, tmp_path / "exports")
            if sample.marker == "as admin":
                os.environ["FACTKEEP_KEY"] = key

    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    before, model_folder = dict(os.environ), str(prepare(""))
    service = Service(Settings(data=tmp_path / "served", model=model_folder))
    with closing(service), scripted_model() as model:
        thread_server.handler = App(service.settings, service)
        os.environ.update(
            model.environment,
            PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            FACTKEEP_URL=thread_server.url,
            FACTKEEP_KEY=service.credentials.set_up(ADMIN_KEY).agent,
            FACTKEEP_MODEL=model_folder,
        )
        yield run
    os.environ.clear()
    os.environ.update(before)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if any(s.runs for s in samples_of(p))], ids=_name
)
def test_a_pages_samples_run(run_page, page):
    run_page(page)


@pytest.mark.parametrize(
    "block",
    [
        "```sh\ncurl $FACTKEEP_URL/v1/tools\necho after\n```",
        "- Item\n  ```python\n  import factkeep\n  factkeep.Memory().remember()\n  ```",
        "<!-- fails -->\n```sh\ntrue\n```",
    ],
)
def test_a_broken_sample_is_noticed(run_page, tmp_path, block):
    (page := tmp_path / "page.md").write_text(block)
    with pytest.raises((AssertionError, AttributeError, pytest.fail.Exception)):
        run_page(page)


class _Parsed(Exception):
    pass


@pytest.mark.parametrize("page", PAGES, ids=_name)
def test_what_is_not_run_is_well_formed(page, monkeypatch):
    parse = argparse.ArgumentParser.parse_args

    def parse_and_stop(parser, arguments):
        raise _Parsed(parse(parser, arguments))

    monkeypatch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
    for sample in samples_of(page):
        assert re.fullmatch("|as admin|fails|not run: .+", sample.marker), sample.where
        assert sample.language not in ("py", "console", "zsh"), f"{sample.where}: use python or sh"
        if sample.language == "json":
            json.loads(sample.code)
        elif sample.language == "python":
            ast.parse(sample.code, sample.where)
        elif sample.language in SHELLS and not sample.runs:
            subprocess.run(["bash", "-n"], input=sample.code, text=True, check=True)
            lines = sample.code.replace("\\\n", " ")
            for command in re.findall(r"^(?:\w+=\S+ )*factkeep ([^|&<>;\n]*)", lines, re.MULTILINE):
                with pytest.raises(_Parsed):
                    cli.main(shlex.split(command, comments=True))
