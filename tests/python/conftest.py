"""The package is imported from the build, which must have been configured with SLUICE_PYTHON=ON."""

import os
import sys
from pathlib import Path

PACKAGE = str(Path(__file__).resolve().parents[2] / "build/python")
sys.path.insert(0, PACKAGE)
os.environ["PYTHONPATH"] = PACKAGE  # For workers and commands.
