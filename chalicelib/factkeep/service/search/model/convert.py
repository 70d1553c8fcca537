"""Turns BERT or XLM-RoBERTa sentence models in safetensors into the files that search loads.

The layers of all the models become one int8 ONNX graph, and their token tables one table.
"""

import hashlib
import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper
from safetensors import SafetensorError
from safetensors.numpy import load_file
from sentencepiece import SentencePieceProcessor

from factkeep.service.search.model import choice
from factkeep.service.search.model.choice import ModelError
from factkeep.service.search.model.download import sha256
from factkeep.service.search.model.tokens import write_table

_CONTRIB = "com.microsoft"
# Weights use seven bits: with eight, x86 without VNNI overflows when it sums pairs of products.
_WEIGHT_RANGE = 63
_FIRST_POSITION = {"bert": 0, "xlm-roberta": 2}
_TABLE = "embeddings.word_embeddings.weight"
# XLM-RoBERTa puts its own four marks first, which moves every SentencePiece id up by one.
_START, _END, _UNKNOWN = 0, 2, 3


class Source(NamedTuple):
    """A model as its makers publish it. See `HubModel` for the fields."""

    name: str
    folder: Path
    cls_pooling: bool
    mean_vector: Path | None = None


def own_source(folder: Path) -> Source:
    """A user's own model, once it is seen to be of a kind that can be converted."""
    for name in ("config.json", choice.TOKENIZER):
        if not (folder / name).is_file():
            raise ModelError(f"The model in {folder} has no {name}.")
    config = json.loads((folder / "config.json").read_bytes())
    if config.get("model_type") not in _FIRST_POSITION or config.get("hidden_act") != "gelu":
        raise ModelError(f"The model in {folder} is not BERT or XLM-RoBERTa with GELU.")
    if config["hidden_size"] % 64:
        raise ModelError(f"The model in {folder} has vectors whose length is no multiple of 64.")
    path = folder / "1_Pooling" / "config.json"
    pooling = json.loads(path.read_bytes()) if path.is_file() else None
    if pooling is None or pooling.get("pooling_mode_mean_tokens"):
        return Source(folder.name, folder, cls_pooling=False)
    if pooling.get("pooling_mode_cls_token"):
        return Source(folder.name, folder, cls_pooling=True)
    raise ModelError(f"The model in {folder} uses neither mean nor CLS pooling.")


def convert(sources: Sequence[Source], target: Path) -> None:
    """The first source gives the tokenizer, and the vectors of words."""
    target.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(sources[0].folder / choice.TOKENIZER, target / choice.TOKENIZER)
    tokenizer = SentencePieceProcessor(model_file=str(target / choice.TOKENIZER))
    pieces = tokenizer.id_to_piece(list(range(len(tokenizer))))
    graph, tables, outputs = _Graph(), [], []
    for number, source in enumerate(sources):
        try:
            weights = load_file(source.folder / choice.WEIGHTS)
        except SafetensorError as error:
            raise ModelError(f"Could not read {source.folder / choice.WEIGHTS}: {error}") from error
        table = weights[_TABLE][1 : len(pieces) + 1]
        encoder = _Encoder(graph, source, weights)
        outputs.append(encoder.build(number))
        table[0] = weights[_TABLE][_UNKNOWN]
        tables.append(table)
    write_table(target, tables, pieces)
    joined = graph.op("Concat", *(vector for vector, _ in outputs), axis=-1)
    model = graph.finish(graph.op("LpNormalization", joined), outputs[0][1])
    (target / choice.GRAPH).write_bytes(model.SerializeToString())
    digests = " ".join(sha256(source.folder / choice.WEIGHTS) for source in sources)
    manifest = {
        "name": " + ".join(source.name for source in sources),
        "id": f"{hashlib.sha256(digests.encode()).hexdigest()[:12]}.{choice.FORMAT}",
        "width": sum(table.shape[1] for table in tables),
        "sizes": {p.name: p.stat().st_size for p in target.iterdir() if p.name != choice.MANIFEST},
    }
    (target / choice.MANIFEST).write_text(json.dumps(manifest))


class _Graph:
    """An ONNX graph in the making. Its input, `tokens`, is one text's token vectors."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        output = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def slice(self, x: str, axis: int, start: int, end: int) -> str:
        return self.op("Slice", x, np.array([start]), np.array([end]), np.array([axis]))

    def finish(self, *outputs: str) -> ModelProto:
        tokens, *results = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, None, None])
            for name in ("tokens", *outputs)
        )
        graph = helper.make_graph(self._nodes, "encoder", [tokens], results, self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name


class _Encoder:
    """Adds one model's layers to a graph."""

    def __init__(self, graph: _Graph, source: Source, weights: dict[str, NDArray[Any]]) -> None:
        self._op, self._slice = graph.op, graph.slice
        self._source = source
        self._weights = weights
        self._config = json.loads((source.folder / "config.json").read_bytes())

    def build(self, number: int) -> tuple[str, str]:
        """The text's vector and the tokens' last states, for the graph's `number`th model."""
        x = self._embeddings(number)
        layers = self._config["num_hidden_layers"]
        for layer in range(layers):
            # Where only the first token's state is used, the last layer computes no other.
            first_only = number and self._source.cls_pooling and layer == layers - 1
            wanted = self._slice(x, 1, 0, 1) if first_only else x
            x = self._layer(x, wanted, f"encoder.layer.{layer}")
        pooled = self._slice(x, 1, 0, 1) if self._source.cls_pooling else x
        vector = self._op("LpNormalization", self._op("ReduceMean", pooled, axes=[1]))
        if self._source.mean_vector:
            mean = np.array(self._source.mean_vector.read_text().split(), np.float32)
            vector = self._op("LpNormalization", self._op("Sub", vector, mean))
        return vector, x

    def _embeddings(self, number: int) -> str:
        width, first = self._config["hidden_size"], _FIRST_POSITION[self._config["model_type"]]
        own = self._slice("tokens", 2, number * width, (number + 1) * width)
        start, end = self._weights[_TABLE][[_START, _END], None, None].astype(np.float32)
        tokens = self._op("Concat", start, own, end, axis=1)
        positions = self._get("embeddings.position_embeddings.weight")[first:][: choice.MAX_TOKENS]
        positions += self._get("embeddings.token_type_embeddings.weight")[0]
        length = self._op("Shape", tokens, start=1, end=2)
        used = self._op("Slice", positions[None], np.array([0]), length, np.array([1]))
        return self._add_norm(tokens, used, "embeddings")

    def _layer(self, x: str, wanted: str, name: str) -> str:
        seen = self._op(
            "MultiHeadAttention",
            self._dense(wanted, f"{name}.attention.self.query"),
            self._dense(x, f"{name}.attention.self.key"),
            self._dense(x, f"{name}.attention.self.value"),
            domain=_CONTRIB,
            num_heads=self._config["num_attention_heads"],
        )
        seen = self._dense(seen, f"{name}.attention.output.dense")
        x = self._add_norm(wanted, seen, f"{name}.attention.output")
        wide = self._op("Gelu", self._dense(x, f"{name}.intermediate.dense"), domain=_CONTRIB)
        return self._add_norm(x, self._dense(wide, f"{name}.output.dense"), f"{name}.output")

    def _dense(self, x: str, name: str) -> str:
        weight = self._get(f"{name}.weight")
        scale = np.maximum(np.abs(weight).max(1), 1e-9) / _WEIGHT_RANGE
        levels = np.rint(weight.T / scale).astype(np.int8)
        bias = self._get(f"{name}.bias")
        return self._op("DynamicQuantizeMatMul", x, levels, scale, "", bias, domain=_CONTRIB)

    def _add_norm(self, x: str, y: str, name: str) -> str:
        return self._op(
            "LayerNormalization",
            self._op("Add", x, y),
            self._get(f"{name}.LayerNorm.weight"),
            self._get(f"{name}.LayerNorm.bias"),
            epsilon=self._config["layer_norm_eps"],
        )

    def _get(self, name: str) -> NDArray[np.float32]:
        return np.array(self._weights[name], np.float32)
