"""Runs every example in the README and docs/.

A `pycon` block is a doctest, a `python` block is executed, and each `$` line of a `console` block
must succeed. A page's blocks run in order, with `dulynoted` and a client `dn` on an empty store.
"""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import dulynoted
from dulynoted.default import using
from tests.support.servers import RedisServer

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^( *)```(pycon|python|console)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)", re.MULTILINE)


def run_doctest(text, names, page):
    test = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    test.globs = names
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    report = []
    assert not runner.run(test, out=report.append, clear_globs=False).failed, "".join(report)


def run_commands(text):
    for command in COMMAND.findall(text):
        done = subprocess.run(command, shell=True, input=b"", capture_output=True, timeout=60)
        assert done.returncode == 0, f"{command}\n{done.stderr.decode()}"


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    with RedisServer() as own, dulynoted.DulyNoted(own.url) as dn, using(dn):
        monkeypatch.setenv("DULYNOTED_URL", own.url)
        names = {"__name__": "example", "dulynoted": dulynoted, "dn": dn}
        for indent, kind, text in BLOCK.findall(page.read_text()):
            text = re.sub(f"(?m)^{indent}", "", text)
            if kind == "pycon":
                run_doctest(text, names, page)
            elif kind == "python":
                exec(compile(text, page.name, "exec"), names)
            else:
                run_commands(text)


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())

    assert [target for target in targets if not (page.parent / target).exists()] == []
