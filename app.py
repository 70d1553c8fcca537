"""The Chalice entry point."""

# ruff: noqa: E402
import gc
import sys
from pathlib import Path
from typing import Any

# Chalice packs chalicelib/ as it is, and the package lies inside it.
sys.path.insert(0, str(Path(__file__).with_name("chalicelib")))
# Imports make many objects and no garbage: searching them for it costs a tenth of a cold start.
gc.disable()

from factkeep.service.api.app import App
from factkeep.service.api.lambda_shutdown import on_shutdown
from factkeep.service.settings import Settings

app = App(Settings.from_environment())
on_shutdown(app.shut_down)
gc.freeze()
gc.enable()


@app.schedule("rate(1 minute)")
def maintenance(event: object) -> dict[str, bool]:
    return app.background.on_schedule()


@app.lambda_function()
def worker(event: dict[str, Any], context: object) -> dict[str, bool]:
    """The stack feeds it from the table's stream and from SQS."""
    return app.background.on_records(event)
