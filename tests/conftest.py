"""Fixtures for the tests that drive the built command."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def command():
    """The path of the built command."""
    return Path(os.environ.get("SLUICE", ROOT / "build/bin/sluice")).resolve()


@pytest.fixture(scope="session")
def sluice(command):
    """Runs the command with these arguments, checks its exit status, and gives its standard output."""

    def run(*arguments, status=0):
        done = subprocess.run([command, *map(str, arguments)], capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def shared():
    """The folder of corpus models. Where it is absent, the test is skipped."""
    folder = Path(os.environ.get("SLUICE_SHARED_DIR", ROOT.parent / "shared"))
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent (set SLUICE_SHARED_DIR)")
    return folder
