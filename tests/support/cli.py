"""Runs the `dulynoted` command as a user would."""

import json
import subprocess
import sys
from typing import NamedTuple


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


class Command:
    """`cli("count", "hits")` runs in this process, quickly; `cli.process(...)` in a real one."""

    def __init__(self, url, namespace, capsys):
        self._options = ["--redis", url, "--namespace", namespace]
        self._capsys = capsys

    def __call__(self, *arguments):
        from dulynoted.cli.main import main

        self._capsys.readouterr()
        try:
            main([*self._options, *map(str, arguments)])
        except SystemExit as stop:
            return Result(stop.code, *self._capsys.readouterr())

    def argv(self, *arguments):
        return [sys.executable, "-m", "dulynoted", *self._options, *map(str, arguments)]

    def process(self, *arguments, stdin=b""):
        stdin = stdin.encode() if isinstance(stdin, str) else stdin
        done = subprocess.run(self.argv(*arguments), input=stdin, capture_output=True, timeout=120)
        return Result(done.returncode, done.stdout.decode(), done.stderr.decode())
