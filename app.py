"""The Chalice entry point."""

# ruff: noqa: E402
import gc

# Imports make many objects and no garbage: searching them for it costs a tenth of a cold start.
gc.disable()

from chalicelib.api.gateway import make_app, run_maintenance
from chalicelib.api.handler import Api
from chalicelib.settings import Settings

api = Api(Settings.from_environment())
app = make_app(api)
gc.freeze()
gc.enable()


@app.schedule("rate(1 minute)")
def maintenance(event: object) -> dict[str, bool]:
    return run_maintenance(api)
