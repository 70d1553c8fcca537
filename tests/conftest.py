import os
import uuid

import httpx
import pytest
from hypothesis import settings as hypothesis_settings

for name in [name for name in os.environ if name.startswith(("AWS_", "FACTKEEP_"))]:
    if name not in ("FACTKEEP_CACHE", "FACTKEEP_CHROMIUM"):
        del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    # Until moto is up, a client finds nothing but a closed loopback port.
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    HF_HUB_DISABLE_TELEMETRY="1",
    ORT_DISABLE_TELEMETRY="1",
    LANGSMITH_TRACING="false",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    # The tests of search name the model themselves.
    FACTKEEP_MODEL="off",
)
pytest.register_assert_rewrite("tests.support", "tests.promises")

from factkeep.service.api.app import App  # noqa: E402
from factkeep.service.bootstrap import Service, open_table  # noqa: E402
from factkeep.service.settings import Settings  # noqa: E402
from factkeep.service.storage.dynamodb import DynamoTable, make_client  # noqa: E402
from factkeep.service.storage.schema import create_table  # noqa: E402
from tests.infra.permissions import calls_stay_within_the_role  # noqa: E402, F401
from tests.support.aws import moto_server  # noqa: E402
from tests.support.servers import ADMIN_KEY, ThreadServer  # noqa: E402
from tests.support.site import FakeClock, Site  # noqa: E402

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    # A file's tests share browsers and servers, so they stay with one worker.
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


@pytest.fixture(scope="session")
def aws():
    """moto's address, which every AWS client and child process then uses."""
    with moto_server() as url, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", url)
        yield url


@pytest.fixture(scope="session")
def dynamodb(aws):
    return make_client()


@pytest.fixture(params=["sqlite", "dynamodb"])
def store(request):
    """For one store only, mark a test with `parametrize("store", ["sqlite"])`."""
    return request.param


@pytest.fixture
def settings(store, tmp_path):
    table = f"facts-{uuid.uuid4().hex}" if store == "dynamodb" else None
    return Settings(table=table, data=tmp_path / "data", model="off")


@pytest.fixture
def table(settings, request):
    if not settings.table:
        table = open_table(settings)
        yield table
    else:
        client = request.getfixturevalue("dynamodb")
        create_table(client, settings.table)
        table = DynamoTable(client, settings.table)
        yield table
        client.delete_table(TableName=settings.table)
    table.close()


@pytest.fixture
def serve_arguments(settings, table):
    """What points `factkeep serve` at the test's store."""
    return ["--table", settings.table] if settings.table else ["--data", settings.data]


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def service(settings, table, clock):
    service = Service(settings, table, clock)
    service.credentials.set_up(ADMIN_KEY)
    return service


@pytest.fixture(scope="session")
def thread_server():
    server = ThreadServer()
    with httpx.Client(base_url=server.url, timeout=60) as server.http:
        yield server
    server.close()


@pytest.fixture
def site(service, thread_server):
    """The service over real HTTP, on the fake clock, with no maintenance running."""
    thread_server.handler = App(service.settings, service)
    return Site(thread_server.url, ADMIN_KEY, thread_server.http)


@pytest.fixture
def admin(site):
    return site.admin


@pytest.fixture
def bot(site):
    """An agent of the project `default` that writes every scope, with no user or thread."""
    return site.agent()


@pytest.fixture
def ivan(bot):
    return bot.at("ivan", "chat-1")
