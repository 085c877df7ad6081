"""The package as a stranger gets it: built, and used from outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGES = {"dulynoted": "dulynoted", "schema_upgrades": "dulynoted/schema_upgrades"}


def test_a_wheel_built_from_the_sdist_has_every_file_and_runs(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in PACKAGES:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    expected = {
        f"{installed}/{path.relative_to(source / folder)}"
        for folder, installed in PACKAGES.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }

    subprocess.run([sys.executable, "-m", "build", "--no-isolation"], cwd=source, check=True)

    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
        wheel.extractall(site)

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    assert run("-c", "import dulynoted.schema_upgrades as s; print(s.__file__)").startswith(
        str(site)
    )
    assert "page_views" in run("-m", "dulynoted", "demo")
    run("-m", "dulynoted", "--redis", f"embedded://{tmp_path}/store", "upgrade")
