"""Measures `sluice tables` on the reference instances, and `sluice partition` on two real networks."""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SLUICE = os.environ.get("SLUICE", ROOT / "build/bin/sluice")
SHARED = Path(os.environ.get("SLUICE_SHARED_DIR", ROOT.parent / "shared"))


def children_milliseconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1e3 * (usage.ru_utime + usage.ru_stime)


def timed(*arguments: object) -> tuple[Any, float]:
    """What the command prints, and the least CPU time of three runs."""
    times = []
    for _ in range(3):
        start = children_milliseconds()
        done = subprocess.run([SLUICE, *map(str, arguments), "--json"], stdout=subprocess.PIPE, check=False)
        times.append(children_milliseconds() - start)
    return json.loads(done.stdout), min(times)


def measure_tables(file: Path) -> None:
    for instance in json.loads((SHARED / "vectors/tables.json").read_text())["instances"]:
        if instance["best"] is None:
            continue
        file.write_text(json.dumps(instance))
        placement, milliseconds = timed("tables", file)
        ratio = placement["max_cost"] / instance["best"]["max_cost"]
        print(f"{instance['name']:30} {ratio:.4f} of the best known, {milliseconds:.0f} ms")


def measure_network(label: str, model: str, system: object, strategy: str) -> None:
    result, milliseconds = timed(
        "partition", SHARED / "corpus" / model, "--system", system, "--strategy", strategy
    )
    print(
        f"{label:24} {strategy:9} {len(result['partitions']):3} partitions, {result['cycles']:,} cycles, "
        f"interval {result['interval']:,}, {result['estimates']} sets planned, {milliseconds:.0f} ms"
    )


def main() -> None:
    if not SHARED.is_dir():
        print(f"skipped: {SHARED} is absent (set SLUICE_SHARED_DIR)", file=sys.stderr)
        return
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "input.json"
        measure_tables(file)
        system = json.loads((ROOT / "samples/systems/ethos-u55-cortex-m55.json").read_text())
        for label, denied in [("FastestDet", ""), ("FastestDet, no shuffles", "transpose,slice,gather")]:
            system["backends"][0]["deny"] = denied
            file.write_text(json.dumps(system))
            for strategy in ["fastest", "memory"]:
                measure_network(label, "tflite/fastestdet_shufflenetv2.tflite", file, strategy)
    measure_network("ResNet-50", "onnx/light_resnet50.onnx", "four-accelerators", "balanced")


if __name__ == "__main__":
    main()
