"""Gives the build its dependencies, since no environment marker tells musl from glibc."""

import sys
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.tags import platform_tags

_HAS_ONNXRUNTIME = (
    "python_version < '3.15' and (sys_platform != 'darwin' or platform_machine != 'x86_64')"
)


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        musl = sys.platform == "linux" and not any("manylinux" in tag for tag in platform_tags())
        model = [] if musl else self.config["search-model"]
        metadata["dependencies"] = [
            *self.config["dependencies"],
            *(f"{requirement}; {_HAS_ONNXRUNTIME}" for requirement in model),
        ]
