import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from dulynoted import DulyNoted
from dulynoted.default import using
from tests.support.servers import RedisServer

ROOT = Path(__file__).parents[2]


@pytest.fixture
def client(server, namespace):
    """A client that is also the module's own."""
    with DulyNoted(server.url, namespace, strict=False) as built, using(built):
        yield built


@pytest.fixture
def store():
    """A server of the test's own, to stop if it likes."""
    with RedisServer() as started:
        yield started


@pytest.fixture
def stored(store):
    """Reads what the processes from `launch` track."""
    with DulyNoted(store.url, strict=False) as reader:
        yield reader


@pytest.fixture
def broker():
    with RedisServer() as started:
        yield started


@pytest.fixture
def launch(store, tmp_path):
    """Starts `python -m` a module, with the examples importable. `output()` is what it printed."""
    processes = []

    def start(*arguments, **variables):
        log = tmp_path / f"{len(processes)}.log"
        paths = os.pathsep.join([str(ROOT), str(ROOT / "examples")])
        environment = {"PYTHONPATH": paths, "DULYNOTED_URL": store.url, "HOME": str(tmp_path)}
        with log.open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", *map(str, arguments)],
                env=os.environ | environment | variables,
                cwd=tmp_path,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        process.output = log.read_text
        processes.append(process)
        return process

    yield start
    for process in processes:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        print(process.output())
