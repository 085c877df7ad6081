"""Replicas, Sentinel, TLS and slot migration, on loopback."""

import subprocess
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from tests.support.servers import RedisServer, free_port, wait_until


@contextmanager
def replicated():
    """Yield a primary and its replica, once they are in step."""
    with (
        RedisServer(repl_diskless_sync_delay=0) as primary,
        RedisServer(replicaof=f"127.0.0.1 {primary.port}") as replica,
    ):
        wait_until(lambda: replica.redis.info("replication")["master_link_status"] == "up")
        # The stream of writes starts up to a second after the link is up.
        primary.redis.pipeline(transaction=False).set("ready", 1).wait(1, 4000).execute()
        yield primary, replica


class Watched(NamedTuple):
    primary: RedisServer
    replica: RedisServer
    sentinel: RedisServer


@contextmanager
def watched(folder, password=None):
    """Yield a primary, a replica and a Sentinel, which knows them as the service `main`."""
    with ExitStack() as stack:
        primary, replica = stack.enter_context(replicated())
        config = folder / "sentinel.conf"
        config.write_text(
            f"sentinel monitor main 127.0.0.1 {primary.port} 1\n"
            "sentinel down-after-milliseconds main 400\n"
            "sentinel failover-timeout main 2000\n"
            + (f"requirepass {password}\n" if password else "")
        )
        sentinel = stack.enter_context(RedisServer(str(config), "--sentinel"))
        yield Watched(primary, replica, sentinel)


def make_certificate(folder):
    """Return the paths of a self-signed certificate for 127.0.0.1, and of its key."""
    certificate, key = str(folder / "certificate.pem"), str(folder / "key.pem")
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        [*request.split(), *names, "-out", certificate, "-keyout", key],
        check=True,
        capture_output=True,
    )
    return certificate, key


def tls_server(certificate, key, **settings):
    """Return a server whose `tls_port` wants that certificate from its clients too."""
    port = free_port()
    files = {"tls_cert_file": certificate, "tls_key_file": key, "tls_ca_cert_file": certificate}
    server = RedisServer(tls_port=port, **files, **settings)
    server.tls_port = port
    return server


def migrate_slot(cluster, key, between_steps=lambda: None):
    """Move the slot of *key* to another shard, a key at a time, and return that shard."""

    def ask(shard, *words):
        return shard.redis.execute_command("CLUSTER", *words)

    first = cluster.shards[0]
    slot = ask(first, "KEYSLOT", key)
    port = next(owner[1] for low, high, owner in ask(first, "SLOTS") if low <= slot <= high)
    source = next(shard for shard in cluster.shards if shard.port == port)
    target = next(shard for shard in cluster.shards if shard is not source)
    ask(target, "SETSLOT", slot, "IMPORTING", ask(source, "MYID"))
    ask(source, "SETSLOT", slot, "MIGRATING", ask(target, "MYID"))
    between_steps()
    while keys := ask(source, "GETKEYSINSLOT", slot, 1):
        source.redis.migrate("127.0.0.1", target.port, keys, 0, 5000)
        between_steps()
    for shard in dict.fromkeys([target, source, *cluster.shards]):
        ask(shard, "SETSLOT", slot, "NODE", ask(target, "MYID"))
    return target
