import os
import pty
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

FACTKEEP = [sys.executable, "-m", "factkeep"]


def test_an_import_says_what_it_would_do_and_what_it_did(run, ivan):
    ivan.save("city", "Москва")
    Path("f.csv").write_text("Ключ;Значение\ncity;Казань\ncode;007\n", encoding="cp1251")
    command = "import f.csv -p default --scope user --user ivan"

    assert "--encoding" in run(command, status=1).err
    command += " --encoding cp1251"
    assert "1 to be created, 1 skipped" in run(command, "--dry-run").out
    assert ivan.value("code") is None
    assert "--overwrite" in run(command).out
    assert run(command, "--overwrite").out == "2 facts: 1 updated, 1 unchanged.\n"
    assert (ivan.value("city"), ivan.value("code")) == ("Казань", "007")


def test_bad_rows_are_listed_and_fail_the_command(run, ask):
    Path("f.csv").write_text("user,key,value\nu,a,\nu,b,\nu,c,v\nu,d,\n")

    lines = run("import f.csv -p default", status=1).err.splitlines()

    assert [line.split(":")[0] for line in lines] == ["rows 2 to 3", "row 5", "factkeep"]
    assert "3 bad rows, so nothing was written" in lines[-1]
    assert [p["row"] for p in ask("import f.csv -p default", status=1)["problems"]] == [2, 3, 5]


@pytest.mark.parametrize(
    ("name", "start"), [("f.jsonl", b"{"), ("f.CSV", b"\xef\xbb\xbfscope"), ("f.xlsx", b"PK")]
)
def test_an_exports_name_chooses_its_format(run, ivan, name, start):
    ivan.save("k", "v")

    assert "Wrote 1 row" in run(f"export -p default -o {name}").err
    assert Path(name).read_bytes().startswith(start)
    assert "1 unchanged" in run(f"import {name} -p default").out


def test_everything_is_restored_with_no_project_named(run, ivan):
    ivan.save("k", "v")
    run("export --all -o all.jsonl")
    run("projects delete default --yes")

    assert "1 project and 2 agents set up" in run("import all.jsonl").out
    unstamped = partial(re.sub, r'"export_stamp":"\w+"', "")
    assert unstamped(run("export --all").out) == unstamped(Path("all.jsonl").read_text())
    assert "JSON Lines" in run("export --all -o all.csv", status=1).err


def test_an_export_is_piped_into_an_import_in_any_locale(run, ask, ivan):
    ivan.save("город", "Казань")
    run("projects create copy")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    def command(words, given=b""):
        arguments = [*FACTKEEP, *words.split()]
        return subprocess.check_output(arguments, input=given, env=ascii_only)

    command("import - -p copy", command("export -p default"))

    assert "Казань" in command("facts list -p copy").decode()


def test_an_export_to_a_terminal_is_escaped(run, ivan):
    ivan.save("k", "a\x1b[2J\x9bb")
    screen, terminal = pty.openpty()

    subprocess.run([*FACTKEEP, "export", "-p", "default", "--format", "csv"], stdout=terminal)

    shown = os.read(screen, 10_000).decode()
    os.close(screen), os.close(terminal)
    assert "a\\u001b[2J\\u009bb" in shown


def test_a_reader_that_leaves_early_causes_no_traceback(run, ivan):
    ivan.save("k", "v")
    reader, writer = os.pipe()
    os.close(reader)

    done = subprocess.run([*FACTKEEP, "export", "--all"], stdout=writer, stderr=subprocess.PIPE)

    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_the_commands_are_listed_without_loading_the_client_or_the_server():
    script = (
        "import sys, contextlib, factkeep.cli\n"
        "with contextlib.suppress(SystemExit): factkeep.cli.main(['--help'])\n"
        "print({'httpx', 'msgspec', 'pydantic', 'factkeep.service'} & set(sys.modules))"
    )

    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("set()\n")
