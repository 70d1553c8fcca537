"""Joins the console's modules into one script, and its style sheets into one.

Each file that a browser asks for at once takes a Lambda instance, and a new AWS account may have
only ten. Each module becomes a function that returns its exports. That is enough for static imports
and exports that are never assigned again; any other form is refused here, not in the browser.
"""

import posixpath
import re
from collections.abc import Mapping
from graphlib import TopologicalSorter

# `import {a, b as c} from "./x.js"`, `import a from "./x.js"` or `export {a} from "./x.js"`.
_FROM = re.compile(r'^(import|export)\s*(\{[^}]*\}|\w+)\s*from\s*"(\.[^"]+)";', re.MULTILINE)
_DECLARATION = re.compile(r"^export (?=(?:const|class|(?:async )?function\*?) (\w+))", re.MULTILINE)
# In a minified library, these two do not start a line.
_LIST = re.compile(r"\bexport\s*\{([^}]*)\};?")
_DEFAULT = re.compile(r"\bexport default\b")
_UNSUPPORTED = re.compile(r"^(?:import|export)\b.*|\bimport(?:\.meta|\().*", re.MULTILINE)
_CSS_IMPORT = re.compile(r'^@import "([^"]+)";', re.MULTILINE)


def bundle_styles(files: Mapping[str, str], entry: str) -> str:
    return _CSS_IMPORT.sub(lambda found: files[_beside(entry, found[1])], files[entry])


def bundle_script(files: Mapping[str, str], entry: str) -> str:
    imports: dict[str, list[str]] = {}
    waiting = [entry]
    while waiting:
        name = waiting.pop()
        imports[name] = [_beside(name, found[3]) for found in _FROM.finditer(files[name])]
        waiting += [other for other in imports[name] if other not in imports]
    order = TopologicalSorter(imports).static_order()
    exported: dict[str, dict[str, str]] = {}
    functions = [_as_function(name, files[name], exported) for name in order]
    return "const modules = {};\n" + "".join(functions)


def _beside(name: str, link: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(name), link))


def _pairs(names: str) -> list[tuple[str, str]]:
    """`{a, b as c}` gives (a, a) and (b, c)."""
    parts = (part.split() for part in names.strip("{}").split(","))
    return [(words[0], words[-1]) for words in parts if words]


def _as_function(name: str, source: str, exported: dict[str, dict[str, str]]) -> str:
    """Adds its exports to `exported`, which has those of the modules that it imports."""
    exports = exported[name] = {declared: declared for declared in _DECLARATION.findall(source)}

    def link(found: re.Match[str]) -> str:
        keyword, names, path = found.groups()
        module = f'modules["{_beside(name, path)}"]'
        pairs = _pairs(names) if names.startswith("{") else [("default", names)]
        if missing := [there for there, _ in pairs if there not in exported[_beside(name, path)]]:
            raise ValueError(f"The console's {name} cannot be bundled: {path} has no {missing[0]}")
        if keyword == "import":
            return (
                f"const {{ {', '.join(f'{there}: {here}' for there, here in pairs)} }} = {module};"
            )
        exports.update((here, f"{module}.{there}") for there, here in pairs)
        return ""

    def export_list(found: re.Match[str]) -> str:
        exports.update((outside, inside) for inside, outside in _pairs(found[1]))
        return ""

    body = _LIST.sub(export_list, _FROM.sub(link, _DECLARATION.sub("", source)))
    body, has_default = _DEFAULT.subn("const defaultExport =", body)
    if has_default:
        exports["default"] = "defaultExport"
    if unsupported := _UNSUPPORTED.search(body):
        raise ValueError(f"The console's {name} cannot be bundled: {unsupported[0][:80]}")
    returned = ", ".join(f"{outside}: {inside}" for outside, inside in exports.items())
    return f'modules["{name}"] = (() => {{\n{body}\n;return {{ {returned} }};\n}})();\n'
