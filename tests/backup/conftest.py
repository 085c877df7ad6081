import pytest

from dulynoted import DulyNoted


@pytest.fixture
def copy(connect, namespace):
    """A client of another, empty namespace."""
    return connect(namespace=f"{namespace}-copy")


@pytest.fixture
def blocking(server, namespace, clock):
    """Builds blocking clients, for tests that step through an operation."""
    clients = []

    def build(suffix=""):
        clients.append(DulyNoted(server.url, f"{namespace}{suffix}", clock=clock))
        return clients[-1]

    yield build
    for client in clients:
        client.close()
