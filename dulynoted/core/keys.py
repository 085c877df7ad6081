"""Key names: `NAMESPACE:{KIND:NAME}:PART`.

The keys of one thing share a hash tag, so one script can reach them all, and different things
spread over a Cluster. Everything up to the part is the thing's *home*.
"""

from urllib.parse import unquote

from dulynoted.core.errors import shown
from dulynoted.core.names import checked_name

# A brace in a name would move the hash tag.
_ESCAPES = str.maketrans({"%": "%25", "{": "%7B", "}": "%7D"})


class Keys:
    """Names the keys of one namespace."""

    def __init__(self, namespace: str) -> None:
        self.namespace = checked_name(namespace, "namespace")
        self._prefix = self.namespace.translate(_ESCAPES)

    def home(self, kind: str, name: str) -> bytes:
        """Return what every key of one thing starts with.

        >>> Keys("shop").home("metric", "}sales")
        b'shop:{metric:%7Dsales}:'
        """
        return f"{self._prefix}:{{{kind}:{name.translate(_ESCAPES)}}}:".encode()

    def of(self, kind: str, name: str, *parts: str) -> tuple[bytes, ...]:
        home = self.home(kind, name)
        return tuple(home + part.encode() for part in parts)

    def shared(self, part: str) -> bytes:
        """Return a key that belongs to the namespace as a whole."""
        return f"{self._prefix}:{{store}}:{part}".encode()


def home_of(key: bytes) -> bytes:
    return key[: key.find(b"}") + 2]


def owner_of(key: bytes) -> str:
    """Name the thing that *key* belongs to, for an error.

    >>> owner_of(b"shop:{metric:%7Dsales}:head")
    "metric '}sales'"
    """
    kind, _, name = key[key.find(b"{") + 1 : key.find(b"}")].decode(errors="replace").partition(":")
    return f"{kind} {shown(unquote(name))}" if name else kind
