"""The Chalice entry point."""

from chalicelib.api.gateway import make_app, run_maintenance
from chalicelib.api.handler import Api
from chalicelib.settings import Settings

api = Api(Settings.from_environment())
app = make_app(api)


@app.schedule("rate(1 minute)")
def maintenance(event: object) -> dict[str, bool]:
    return run_maintenance(api)
