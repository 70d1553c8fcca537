"""Preparing the model. A small random model on a loopback hub stands in for the download."""

import hashlib
import json
import shutil
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from safetensors.numpy import save_file

from factkeep.cli import main
from factkeep.service.search.model.choice import (
    DEFAULT,
    GRAPH,
    MANIFEST,
    TOKENIZER,
    WEIGHTS,
    ModelError,
)
from factkeep.service.search.model.embedder import Embedder
from factkeep.service.search.model.preparation import prepare
from tests.support.servers import serve

sqlite_only = pytest.mark.parametrize("store", ["sqlite"])


@pytest.fixture(scope="module")
def source(tmp_path_factory, model_folder):
    folder, chance = tmp_path_factory.mktemp("source"), np.random.default_rng(1)
    tables = {"word": 250_002, "position": 130, "token_type": 2}
    shapes = {f"embeddings.{name}_embeddings.weight": (n, 64) for name, n in tables.items()}
    shapes |= {f"embeddings.LayerNorm.{name}": 64 for name in ("weight", "bias")}
    weights = {k: chance.random(shape, "f").astype("f2") - 0.5 for k, shape in shapes.items()}
    save_file(weights, folder / WEIGHTS)
    config = {"model_type": "xlm-roberta", "hidden_act": "gelu", "hidden_size": 64}
    config |= {"num_hidden_layers": 0, "layer_norm_eps": 1e-12}
    (folder / "config.json").write_text(json.dumps(config))
    shutil.copy(model_folder / TOKENIZER, folder)
    return folder


@pytest.fixture
def hub(source, monkeypatch):
    """Its `cut` makes the next download of the weights break off; `starts` are where they began."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.open.wait()
            name = self.path.rpartition("/")[2]
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            data = (source / name).read_bytes()[start:]
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            if name == WEIGHTS:
                server.starts.append(start)
                data, server.cut = data[: server.cut], None
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.starts, server.cut, server.open = [], None, threading.Event()
    server.open.set()
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    yield server
    server.open.set()
    server.shutdown()
    server.server_close()


@pytest.fixture
def trusted(source, monkeypatch):
    sums = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in source.iterdir()}
    model = DEFAULT[0]._replace(checksums=sums)
    monkeypatch.setattr("factkeep.service.search.model.preparation.DEFAULT", [model])


def test_the_converted_model_agrees_with_the_original(embedder):
    # The cosines that the original gives, in float32 through the transformers library.
    # They are those of the first model, whose vector is the first half.
    for one, other, expected in (
        ("Кот спит на диване", "The cat sleeps on the sofa", 0.981),
        ("где живёт клиент", "city: Казань", 0.291),
        ("Я живу в Токио", "私は東京に住んでいます", 0.996),
        ("tax report", "зелёный чай", 0.126),
    ):
        cosine = 2 * embedder.embed(one)[:384] @ embedder.embed(other)[:384]
        assert cosine == pytest.approx(expected, abs=0.05)


def test_a_broken_download_resumes_and_is_done_once(hub, trusted, tmp_path, capsys):
    hub.cut = 3 << 20
    with pytest.raises(ModelError, match="Could not download"):
        prepare("", tmp_path)
    folder = prepare("", tmp_path)
    assert prepare("", tmp_path) == folder and hub.starts == [0, 3 << 20]
    assert "Downloading the search model: 100%" in capsys.readouterr().err
    assert [path for path in tmp_path.iterdir() if path.is_dir()] == [folder]


def test_a_download_with_the_wrong_checksum_is_refused(hub, tmp_path):
    with pytest.raises(ModelError, match="wrong checksum"):
        prepare("", tmp_path)


def test_a_users_own_model_is_converted_under_its_own_id(source, tmp_path, embedder):
    own = Embedder(prepare(str(source), tmp_path))
    assert own.embed("Казань").shape == (64,) and own.id != embedder.id


def test_the_command_prints_the_folder_or_names_the_fault(
    model_folder, tmp_path, monkeypatch, capsys
):
    for setting, status, said in (
        (model_folder, 0, str(model_folder)),
        ("OFF", 1, "is off"),
        (tmp_path, 1, f"nor a folder with {WEIGHTS}"),
    ):
        monkeypatch.setenv("FACTKEEP_MODEL", str(setting))
        assert main(["model"]) == status and said in "".join(capsys.readouterr())


def test_serve_is_usable_while_it_fetches_the_model_and_then_switches(hub, model_folder, tmp_path):
    hub.open.clear()
    cache = tmp_path / "cache"
    cache.mkdir()
    env = {"FACTKEEP_MODEL": "", "FACTKEEP_CACHE": str(cache)}
    with serve("--data", tmp_path / "data", env=env) as site:
        ivan = site.agent().at("ivan")
        ivan.save("city", "Казань")
        reply = ivan.list(query="казань")
        assert reply["search"] == "keywords" and "being prepared" in reply["note"]
        assert len(reply["facts"]) == 1
        # As when another process finishes the work first.
        (cache / model_folder.name).symlink_to(model_folder)
        assert ivan.keys(query="где живёт клиент") == ["city"]


@sqlite_only
def test_a_service_prepares_its_model_at_the_first_search(ivan, elsewhere, hub, trusted, tmp_path):
    other = elsewhere(ivan, None, model=None, cache=tmp_path / "cache")
    other.save("city", "Казань")
    assert "not installed" in other.list(query="казань")["note"]
    other = elsewhere(ivan, None, fetch_model=True, model=None, cache=tmp_path / "cache")
    while (reply := other.list(query="казань"))["search"] == "keywords":
        assert "being prepared" in reply["note"]
        time.sleep(0.1)
    assert reply["facts"][0]["key"] == "city"


@sqlite_only
def test_a_damaged_model_leaves_keywords_working(profile, elsewhere, model_folder, tmp_path):
    damaged = tmp_path / "damaged"
    shutil.copytree(model_folder, damaged, ignore=lambda *_: [GRAPH, "tokens-0.npy"])
    reply = elsewhere(profile, None, model=str(damaged)).list(query="казань")
    assert len(reply["facts"]) == 1 and "cannot be loaded" in reply["note"]


@sqlite_only
def test_a_truncated_model_is_prepared_again(profile, elsewhere, hub, trusted, tmp_path):
    graph = prepare("", tmp_path / "cache") / GRAPH
    whole = graph.read_bytes()
    graph.write_bytes(whole[:100])
    other = elsewhere(profile, None, fetch_model=True, model=None, cache=tmp_path / "cache")
    while (reply := other.list(query="казань"))["search"] == "keywords":
        assert "being prepared" in reply["note"]
        time.sleep(0.1)
    assert graph.read_bytes() == whole


def test_a_damaged_copy_of_a_prepared_model_is_named_and_left_alone(model_folder, tmp_path):
    shutil.copy(model_folder / MANIFEST, tmp_path)
    with pytest.raises(ModelError, match="incomplete"):
        prepare(str(tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == [MANIFEST]


@sqlite_only
def test_without_onnxruntime_search_says_so_and_fetches_nothing(
    profile, elsewhere, hub, tmp_path, monkeypatch
):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    other = elsewhere(profile, None, fetch_model=True, model=None, cache=tmp_path / "cache")
    reply = other.list(query="казань")
    assert (reply["search"], reply["facts"][0]["key"]) == ("keywords", "city")
    assert "keywords only: onnxruntime" in reply["note"]
    assert not other.service.model.preparing and not (tmp_path / "cache").exists()


def test_saving_and_retrieving_load_no_library_of_search(model_folder, tmp_path):
    program = f"""
import sys
from factkeep.service.api.app import App
from factkeep.service.bootstrap import Service
from factkeep.service.domain.identity import Agent, AgentCaller, Project
from factkeep.service.settings import Settings
from factkeep.service.tools.catalog import TOOLS, call_tool
service = Service(Settings(data={str(tmp_path)!r}, model={str(model_folder)!r}))
caller = AgentCaller(Project("p", "p", ""), Agent("a", "a", True, {{"user": "write"}}), "ivan")
call_tool(service.memory, caller, TOOLS["save_memory"], {{"key": "city", "value": "Kazan"}})
assert call_tool(service.memory, caller, TOOLS["retrieve_memory"], {{"key": "city"}})["found"]
assert call_tool(service.memory, caller, TOOLS["retrieve_memory"], {{"key": "citi"}})["similar"]
print(*{{"numpy", "onnxruntime", "sentencepiece"}} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""
