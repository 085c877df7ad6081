import pytest


@pytest.fixture
def sketch(dn):
    """An empty sketch named "s", of 2000 × 5."""
    made = dn.sketch("s")
    made.init_by_dim(2000, 5)
    return made


@pytest.fixture
def keys(server, namespace):
    """Lists the keys of the test's sketches, without receipts."""
    return lambda: [k for k in server.redis.keys(f"{namespace}:{{sketch:*") if b"receipt" not in k]
