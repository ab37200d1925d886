"""Times `sluice allocate` on MiniMalloc's hard problems, and measures exported models in TFLite Micro.

MINIMALLOC may name MiniMalloc's own program, to be timed beside it. TFLite Micro is `tflite-micro` on PyPI.
"""

import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SLUICE = os.environ.get("SLUICE", ROOT / "build/bin/sluice")
MINIMALLOC = os.environ.get("MINIMALLOC")
CORPUS = Path(os.environ.get("SLUICE_SHARED_DIR", ROOT.parent / "shared")) / "corpus"
CAPACITY = 1048576

# TFLite Micro reports on the C library's stderr, and may end the process for a model that it cannot run.
REPORT_ARENA = """
import sys
from tflite_micro.python.tflite_micro import runtime
runtime.Interpreter.from_file(sys.argv[1], arena_size=64 << 20).print_allocations()
"""


def cpu_seconds(*command: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([str(word) for word in command], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time_hard_problems(output: Path) -> None:
    print(f"{'problem':8}{'sluice, s':>12}{'MiniMalloc, s':>16}")
    ours, theirs = 0.0, 0.0
    for problem in sorted(CORPUS.glob(f"allocation/*.{CAPACITY}.csv")):
        own = cpu_seconds(SLUICE, "allocate", problem, "--capacity", CAPACITY, "-o", output)
        options = [f"--input={problem}", f"--capacity={CAPACITY}", f"--output={output}"]
        other = cpu_seconds(MINIMALLOC, *options) if MINIMALLOC else float("nan")
        print(f"{problem.name[0]:8}{own:12.3f}{other:16.3f}")
        ours, theirs = ours + own, theirs + other
    print(f"{'total':8}{ours:12.3f}{theirs:16.3f}")


def micro_arena(model: Path) -> int | None:
    """The planned part of the arena, unless TFLite Micro cannot run the model."""
    done = subprocess.run(
        [sys.executable, "-c", REPORT_ARENA, model], capture_output=True, text=True, check=False
    )
    found = re.search(r"allocation head (\d+)", done.stderr)
    return int(found[1]) if found else None


def measure_exports(output: Path) -> None:
    print(f"\n{'model':32}{'before, B':>12}{'exported, B':>14}")
    for model in sorted(CORPUS.glob("tflite/*.tflite")):
        if (before := micro_arena(model)) is not None:
            cpu_seconds(SLUICE, "export", model, "-o", output)
            print(f"{model.stem:32}{before:12,}{micro_arena(output):14,}")


def main() -> None:
    if not CORPUS.is_dir():
        print(f"skipped: {CORPUS} is absent (set SLUICE_SHARED_DIR)", file=sys.stderr)
        return
    with tempfile.TemporaryDirectory() as folder:
        time_hard_problems(Path(folder) / "out.csv")
        measure_exports(Path(folder) / "out.tflite")


if __name__ == "__main__":
    main()
