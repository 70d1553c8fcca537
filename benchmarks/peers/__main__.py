"""Makes the peers' environments, outside the checkout. Needs `micromamba` for spaCy's model."""

import argparse
import shutil
import subprocess
import sys
from importlib.metadata import version

from benchmarks.harness import scratch
from benchmarks.peers import HOME, NAMES, installed

PACKAGES = {
    "mem0": ["mem0ai==2.2.1", "qdrant-client==1.21.0", "fastembed==0.10.1", "spacy==3.8.21"],
    "SqliteStore": ["langgraph-checkpoint-sqlite==3.2.0", "langgraph==1.3.6", "sqlite-vec==0.1.9"],
}
SPACY_MODEL = "spacy-model-en_core_web_sm=3.8.0"


def run(*command):
    subprocess.run(command, check=True)


def install(name, python):
    folder = HOME / name
    embedder = [f"{each}=={version(each)}" for each in ("numpy", "onnxruntime", "sentencepiece")]
    uv = (sys.executable, "-m", "uv", "--quiet")
    run(*uv, "venv", "--clear", "--python", python, folder)
    run(*uv, "pip", "install", "--python", folder / "bin" / "python", *PACKAGES[name], *embedder)
    if name == "mem0":
        [packages] = folder.glob("lib/*/site-packages")
        with scratch() as work:
            fetch = ("create", "-qy", "--no-deps", "-c", "conda-forge", "-p", work / "model")
            run("micromamba", *fetch, "--always-copy", SPACY_MODEL)
            for part in work.glob("model/en_core_web_sm*"):
                shutil.copytree(part, packages / part.name, dirs_exist_ok=True)
        run(folder / "bin" / "python", "-c", "import en_core_web_sm")
    (folder / "ready").touch()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--python", default="/usr/bin/python3", help="one that can load SQLite extensions"
    )
    python = parser.parse_args().python
    for name in NAMES:
        if not installed(name):
            install(name, python)
        print(f"{name}: {HOME / name}")


if __name__ == "__main__":
    main()
