"""Reads and plans the corpus's ONNX models with the command, and prints the figures of docs/onnx.md."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
COMMAND = os.environ.get("SLUICE", str(ROOT / "build/bin/sluice"))
FOLDER = Path(os.environ.get("SLUICE_SHARED_DIR", ROOT.parent / "shared")) / "corpus/onnx"
RUNS = 3

CASES = [
    "espcn_op18",
    "light_bvlc_alexnet",
    "light_densenet121",
    "light_inception_v1",
    "light_resnet50",
    "light_squeezenet",
    "light_vgg19",
    "mobilenet_v2_035_128 --external-inputs",
    "mobilenet_v2_035_128_qdq --external-inputs",
    "silero_vad_op15 --shape input=1x576",
    "yunet_n_dynamic --shape input=1x3x320x320",
    "yunet_n_dynamic --shape input=1x3x96..320:32x96..320:32",
]


def plan(case: str, *more: str) -> tuple[float, Any]:
    """Gives the processor time of the whole command on one thread, and what it printed."""
    name, *flags = case.split()
    arguments = [COMMAND, "plan", str(FOLDER / f"{name}.onnx"), "--json", "--threads", "1", *flags, *more]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    text = subprocess.run(arguments, capture_output=True, check=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, json.loads(text)


def main() -> None:
    if not FOLDER.is_dir():
        print(f"Skipped: {FOLDER} is absent (set SLUICE_SHARED_DIR)", file=sys.stderr)
        return
    print("| Model | Parts | Least memory, B | Read and plan, ms |\n|---|--:|--:|--:|")
    for case in CASES:
        seconds = min(plan(case)[0] for _ in range(RUNS))
        least = plan(case, "--goal", "least-memory")[1]["chosen"]
        parts = sum(len(entry["parts"]) for entry in least["plans"])
        print(f"| `{case}` | {parts} | {least['memory']:,} | {1000 * seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
