import pytest

from tests.promises.ministack import ministack_server


@pytest.fixture(scope="session")
def ministack(tmp_path_factory):
    """MiniStack's address."""
    with ministack_server(tmp_path_factory.mktemp("ministack")) as url:
        yield url
