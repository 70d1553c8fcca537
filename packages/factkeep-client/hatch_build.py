"""Picks the wheel's files, which lie outside this folder and so outside hatch's own patterns."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Reading a file for an import uses the service's rules for keys and values.
_OF_THE_SERVICE = ("service/__init__.py", "service/domain")
_LEFT_OUT = ("local", "service", "__pycache__")


class Sources(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        source = Path(self.root).parents[1] / "chalicelib" / "factkeep"
        names = [path.name for path in source.iterdir() if path.name not in _LEFT_OUT]
        for name in (*names, *_OF_THE_SERVICE):
            build_data["force_include"][str(source / name)] = f"factkeep/{name}"
