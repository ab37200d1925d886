"""Measures what `sluice emit` writes: its RAM and code on a Cortex-M4, and the instructions that stripes add.

It needs gcc-arm-none-eabi, qemu-system-arm and valgrind.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = ROOT / "examples/firmware"
SLUICE = os.environ.get("SLUICE", ROOT / "build/bin/sluice")
MODELS = Path(os.environ.get("SLUICE_SHARED_DIR", ROOT.parent / "shared")).resolve() / "corpus/tflite"


def call(folder: Path, *command: object) -> str:
    arguments = [str(argument) for argument in command]
    return subprocess.run(arguments, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def number(pattern: str, text: str) -> int:
    return int(re.findall(pattern, text)[0])


def emit(folder: Path, model: str, *options: object) -> int:
    """Writes the firmware and an input for it, and gives the arena's size."""
    call(
        folder, SLUICE, "emit", MODELS / f"{model}.tflite", *options, "--prefix", "model", "--output-dir", "."
    )
    header = (folder / "model.h").read_text()
    (folder / "input.bin").write_bytes(
        bytes(i * i % 251 for i in range(number(r"INPUT0_BYTES (\d+)", header)))
    )
    return number(r"ARENA_BYTES (\d+)", header)


def code_bytes(folder: Path, level: str) -> int:
    """All the flash that is not weights: kernels, loops and the tables of the stages."""
    call(folder, "arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb", level, "-ffreestanding", "-c", "model.c")
    return number(r"\n\s*(\d+)", call(folder, "arm-none-eabi-size", "model.o"))


def instructions(folder: Path) -> int:
    call(folder, "cc", "-O2", "-I.", EXAMPLE / "main.c", EXAMPLE / "host.c", "model.c", "model_weights.c")
    options = ["-q", "--tool=callgrind", "--toggle-collect=model_run", "--callgrind-out-file=counts"]
    call(folder, "valgrind", *options, "./a.out")
    return number(r"summary: (\d+)", (folder / "counts").read_text())


def frontier(folder: Path, model: str) -> list[int]:
    plan = call(folder, SLUICE, "plan", MODELS / f"{model}.tflite", "--target", "cortex-m4", "--json")
    return [point["memory"] for point in json.loads(plan)["frontier"]]


def measure_ram(folder: Path) -> None:
    arena = emit(folder, "mcunet_320kb_imagenet", "--budget", "253KiB")
    print(f"mcunet_320kb_imagenet on a Cortex-M4, in an arena of {arena:,} B")
    print(call(folder, EXAMPLE / "run-on-qemu", "."))


def measure_code(folder: Path) -> None:
    points = frontier(folder, "mobilenet_v2_100_224")
    for budget in (points[0], points[len(points) // 2], points[-1]):
        arena = emit(folder, "mobilenet_v2_100_224", "--budget", budget)
        sizes = ", ".join(f"{code_bytes(folder, level):,} B at {level}" for level in ("-Os", "-O2"))
        print(f"mobilenet_v2_100_224 in {arena:,} B: code of {sizes}")


def measure_overhead(folder: Path, model: str) -> None:
    # The fastest plan for a part on its own is one step.
    whole = emit(folder, model, "--max-cascade", 1)
    base = instructions(folder)
    print(f"{model} unstriped, in {whole:,} B: {base:,} instructions")
    for budget in (whole // 2, whole // 4, frontier(folder, model)[0]):
        arena = emit(folder, model, "--budget", budget)
        print(f"  in {arena:,} B: {instructions(folder) / base:.3f}x")


def main() -> None:
    if not MODELS.is_dir():
        print(f"skipped: {MODELS} is absent (set SLUICE_SHARED_DIR)", file=sys.stderr)
        return
    with tempfile.TemporaryDirectory() as name:
        measure_ram(Path(name))
        measure_code(Path(name))
        for model in ("mobilenet_v1_100_224_headless", "mobilenet_v2_100_224"):
            measure_overhead(Path(name), model)


if __name__ == "__main__":
    main()
