import pytest

from dulynoted import DulyNoted


@pytest.fixture
def shop(server, namespace):
    """A client that shares the `cli` fixture's store, which holds four orders."""
    orders = [
        ("2025-03-01T09:00", ["de", "berlin"], {"status": "paid", "total": 10, "user": 1}),
        ("2025-03-01T23:30", ["de", "bonn"], {"status": "paid", "total": 20.5, "user": 2}),
        ("2025-03-03T09:00", ["de", "berlin"], {"status": "open", "total": 30, "user": 1}),
        ("2025-03-03T10:00", ["fr"], {"total": 40, "user": 3}),
    ]
    with DulyNoted(server.url, namespace) as dn:
        for time, context, meta in orders:
            dn.track("orders", context, meta=meta, generated_at=time)
        yield dn
