"""Turns a BERT or XLM-RoBERTa sentence model in safetensors into the files that search loads.

The layers become an int8 ONNX graph. The token table, most of the model, stays outside the graph
at five bits a number: it is mapped into memory instead of loaded, and keeps every script.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper
from safetensors import SafetensorError, safe_open

from factkeep.service.search.model import choice
from factkeep.service.search.model.choice import ModelError
from factkeep.service.search.model.download import sha256

_CONTRIB = "com.microsoft"
# Weights use seven bits: with eight, x86 without VNNI overflows when it sums pairs of products.
_WEIGHT_RANGE = 63
_FIRST_POSITION = {"bert": 0, "xlm-roberta": 2}


def convert(source: Path, target: Path, name: str) -> None:
    _check(source)
    config = json.loads((source / "config.json").read_bytes())
    target.mkdir(parents=True, exist_ok=True)
    try:
        with safe_open(source / choice.WEIGHTS, "numpy") as weights:
            (target / choice.GRAPH).write_bytes(
                _Encoder(weights, config).build().SerializeToString()
            )
            np.save(
                target / choice.TOKENS,
                _pack(weights.get_tensor("embeddings.word_embeddings.weight")),
            )
    except SafetensorError as error:
        raise ModelError(f"Could not read {source / choice.WEIGHTS}: {error}") from error
    shutil.copyfile(source / choice.TOKENIZER, target / choice.TOKENIZER)
    digest = sha256(source / choice.WEIGHTS)
    (target / choice.MANIFEST).write_text(
        json.dumps({"name": name, "id": f"{digest[:12]}.{choice.FORMAT}"})
    )


def _check(source: Path) -> None:
    for name in ("config.json", choice.TOKENIZER):
        if not (source / name).is_file():
            raise ModelError(f"The model in {source} has no {name}.")
    config = json.loads((source / "config.json").read_bytes())
    if config.get("model_type") not in _FIRST_POSITION or config.get("hidden_act") != "gelu":
        raise ModelError(f"The model in {source} is not BERT or XLM-RoBERTa with GELU.")
    if config["hidden_size"] % 64:
        raise ModelError(f"The model in {source} has vectors whose length is no multiple of 64.")
    pooling = source / "1_Pooling" / "config.json"
    if pooling.is_file() and not json.loads(pooling.read_bytes()).get("pooling_mode_mean_tokens"):
        raise ModelError(f"The model in {source} does not use mean pooling, which search needs.")


def _pack(table: NDArray[Any]) -> NDArray[np.void]:
    count, width = table.shape
    top = (1 << choice.TOKEN_BITS) - 1
    packed = np.empty(count, [("step", "<f4"), ("planes", "u1", (choice.TOKEN_BITS, width // 8))])
    bits = np.arange(choice.TOKEN_BITS, dtype=np.uint8)[:, None]
    for start in range(0, count, 4096):
        rows = table[start : start + 4096].astype(np.float32)
        step = np.maximum(np.abs(rows).max(1), 1e-9) / ((top + 1) / 2)
        levels = np.clip(np.rint(rows / step[:, None] + top / 2), 0, top).astype(np.uint8)
        packed["step"][start : start + 4096] = step
        packed["planes"][start : start + 4096] = np.packbits(levels[:, None] >> bits & 1, axis=2)
    return packed


class _Encoder:
    """Builds the graph from one text's token vectors to its last hidden states."""

    def __init__(self, weights: Any, config: dict[str, Any]) -> None:
        self._weights = weights
        self._config = config
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def build(self) -> ModelProto:
        first = _FIRST_POSITION[self._config["model_type"]]
        positions = self._get("embeddings.position_embeddings.weight")[
            first : first + choice.MAX_TOKENS
        ]
        positions += self._get("embeddings.token_type_embeddings.weight")[0]
        length = self._op("Shape", "tokens", start=1, end=2)
        used = self._op("Slice", positions[None], np.array([0]), length, np.array([1]))
        x = self._add_norm("tokens", used, "embeddings")
        for layer in range(self._config["num_hidden_layers"]):
            x = self._layer(x, f"encoder.layer.{layer}")
        shape: list[str | int] = [1, "length", self._config["hidden_size"]]
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info("tokens", TensorProto.FLOAT, shape)],
            [helper.make_tensor_value_info(x, TensorProto.FLOAT, shape)],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)

    def _layer(self, x: str, name: str) -> str:
        heads = self._config["num_attention_heads"]
        qkv = [self._dense(x, f"{name}.attention.self.{p}") for p in ("query", "key", "value")]
        seen = self._op("MultiHeadAttention", *qkv, domain=_CONTRIB, num_heads=heads)
        seen = self._dense(seen, f"{name}.attention.output.dense")
        x = self._add_norm(x, seen, f"{name}.attention.output")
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
        return np.array(self._weights.get_tensor(name), np.float32)

    def _op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        output = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name
