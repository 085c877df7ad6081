"""Redis servers that the tests start on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import redis

# Set to run the suite on another server, such as valkey-server.
PROGRAM = os.environ.get("DULYNOTED_TEST_SERVER", "redis-server")


def free_port():
    """Return a port that no other worker will choose, even while its server is down."""
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    while True:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        if port // 2 % workers == worker % workers:  # Linux hands out only odd ports
            return port


def wait_until(condition, seconds=20):
    """Wait for another process to make *condition* true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out waiting"
        time.sleep(0.01)
    return value


class RedisServer:
    """One server process. Keywords are its settings: `appendonly="yes"`, `maxmemory_policy=...`."""

    def __init__(self, *arguments, **settings):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.folder = Path(tempfile.mkdtemp(prefix="dulynoted-test-"))
        self.redis = redis.Redis.from_url(self.url, protocol=2)
        settings = {"port": self.port, "bind": "127.0.0.1", "save": "", **settings}
        self._command = [PROGRAM, *arguments]
        for name, value in settings.items():
            self._command += [f"--{name.replace('_', '-')}", *(str(value).split() or [""])]
        self.process = None

    def start(self):
        self.process = subprocess.Popen(self._command, cwd=self.folder, stdout=subprocess.DEVNULL)
        wait_until(self._answers)
        return self

    def _answers(self):
        assert self.process.poll() is None, f"{self._command} exited"
        try:
            return self.redis.ping()
        except redis.AuthenticationError:
            return True
        except redis.ConnectionError:
            return False

    def kill(self):
        self.process.kill()
        self.process.wait()

    @contextmanager
    def stalled(self):
        """Freeze the process, so that it accepts connections and answers nothing."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def restart(self):
        self.kill()
        self.start()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.redis.close()
        self.kill()
        shutil.rmtree(self.folder)


class RedisCluster:
    """Three shards with no replicas."""

    def __enter__(self):
        buses = [free_port() for _ in range(3)]
        self.shards = [
            RedisServer(cluster_enabled="yes", cluster_port=bus).start() for bus in buses
        ]
        slots = [(0, 5460), (5461, 10922), (10923, 16383)]
        for epoch, (shard, (first, last)) in enumerate(zip(self.shards, slots, strict=True), 1):
            shard.redis.execute_command("CLUSTER", "SET-CONFIG-EPOCH", epoch)
            shard.redis.execute_command("CLUSTER", "ADDSLOTSRANGE", first, last)
        for shard in self.shards[1:]:
            shard.redis.execute_command(
                "CLUSTER", "MEET", "127.0.0.1", self.shards[0].port, buses[0]
            )
        for shard in self.shards:
            wait_until(lambda s=shard: b"state:ok" in s.redis.execute_command("CLUSTER", "INFO"))
        self.url = f"redis+cluster://127.0.0.1:{self.shards[0].port}"
        return self

    def __exit__(self, *_):
        for shard in self.shards:
            shard.__exit__()
