"""The Node example, run by its own scripts on types generated from the running service."""

import json
import os
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "examples" / "node"
# The compiler also fails where an expected error does not come.
CHECKS = """
export const wrong = () => [
  // @ts-expect-error: a save needs a value
  memory.POST("/v1/tools/save_memory", { body: { key: "k" } }),
  // @ts-expect-error: there is no such scope
  memory.POST("/v1/tools/list_memories", { body: { scope: "world" } }),
];
export const admin = () =>
  memory.PUT("/v1/admin/projects/{project}/agents/{agent}", {
    params: { path: { project: "shop", agent: "bot" } },
    body: { scopes: { user: "write" } },
  });
"""


def test_the_node_example_compiles_and_runs(node, site, bot, tmp_path):
    manifest = json.loads((EXAMPLE / "package.json").read_text())
    installed = json.loads((HERE / "package.json").read_text())["devDependencies"]
    assert (manifest["dependencies"] | manifest["devDependencies"]).items() <= installed.items()
    shutil.copy(EXAMPLE / "package.json", tmp_path)
    (tmp_path / "memory.ts").write_text((EXAMPLE / "memory.ts").read_text() + CHECKS)
    (tmp_path / "node_modules").symlink_to(HERE / "node_modules")

    def script(name):
        env = os.environ | {"FACTKEEP_URL": site.url, "FACTKEEP_KEY": bot.key}
        env |= {"NPM_CONFIG_UPDATE_NOTIFIER": "false", "REDOCLY_TELEMETRY": "off"}
        command = ["npm", "run", "--silent", name]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    script("types")
    found, block = script("start").split("\n", 1)
    assert json.loads(found) == [{"city": "Казань", "floor": 3}]
    assert "<memory>" in block and "Казань" in block
    assert bot.at("иван").keys() == ["address"]
