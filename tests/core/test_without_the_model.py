"""The full package as it is on Python 3.15, Intel Macs and musl."""

import os
import subprocess
import sys

from tests.support.servers import serve

MISSING = ("onnx", "onnxruntime", "safetensors", "sentencepiece", "Stemmer")
COMMAND = [
    sys.executable,
    "-c",
    f"import sys; sys.modules.update(dict.fromkeys({MISSING}));"
    "from factkeep.cli import main; sys.exit(main())",
]


def test_it_serves_and_says_that_search_is_by_keywords(tmp_path):
    env = {"FACTKEEP_MODEL": "", "FACTKEEP_CACHE": str(tmp_path / "cache")}
    with serve("--data", tmp_path / "data", command=COMMAND, env=env) as site:
        ivan = site.agent().at("ivan")
        ivan.save("city", "живёт в Москве")
        found = ivan.post("/v1/tools/list_memories", {"query": "москва"})
        assert (found["facts"][0]["key"], found["search"]) == ("city", "keywords")
        assert "onnxruntime" in found["note"]
        site.process.terminate()
        assert "Search is by keywords only: onnxruntime" in site.process.stdout.read()
    done = subprocess.run([*COMMAND, "model"], env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.startswith("factkeep: Search is by keywords here")
    assert not (tmp_path / "cache").exists()
