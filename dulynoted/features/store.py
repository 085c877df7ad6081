"""Opens the store on a client's first call: checks its format, and how the server evicts."""

import logging

from dulynoted.core.errors import UpgradeError
from dulynoted.features.session import Session
from dulynoted.transport.calls import Op
from dulynoted.transport.scripts import Script

log = logging.getLogger("dulynoted")

FORMAT = 1

_INSPECT = Script(__file__, "inspect_store")
_STAMP = Script(__file__, "stamp_store")


def open_store(session: Session) -> Op[None]:
    key = session.keys.shared("format")
    stored, eviction = yield _INSPECT((key,))
    if stored is None:
        yield _STAMP((key,), FORMAT)
    elif int(stored) > FORMAT:
        raise UpgradeError(
            f"the namespace {session.keys.namespace!r} is in format {int(stored)}, and this "
            f"release reads up to format {FORMAT}. Install a newer dulynoted."
        )
    if not session.opened and eviction.startswith(b"allkeys"):
        log.warning(
            "Redis has maxmemory-policy %s, so when it is full it may evict metrics. "
            "Use noeviction or a volatile-* policy.",
            eviction.decode(),
        )
    session.opened = True
