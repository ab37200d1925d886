"""Compares the Ethos-U cost model's cycles with Vela's, in total and layer by layer.

The U55-256 is compared with Vela's recorded figures, and other accelerators with Vela itself.
"""

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
RECORDED = "ethos-u55-256"
# Those with convolutions, 8-bit activations and no operator that Vela leaves to the CPU.
MODELS = [
    "micro_speech",
    "mlperf_kws",
    "mlperf_resnet8",
    "mlperf_streaming_wakeword",
    "mlperf_vww",
    "mobilenet_v1_100_224_headless",
    "mobilenet_v2_100_224",
    "person_detect",
    "ssd_mobilenet_v3",
    "yolo_fastest_face_320",
]


@dataclass
class Cycles:
    total: float
    layers: Counter[str]  # By the name of the output tensor.

    def layer_errors(self, reference: "Cycles") -> list[float]:
        known = reference.layers
        return [abs(cycles / known[name] - 1) for name, cycles in self.layers.items() if known[name] > 0]


def rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def by_tensor(table: list[dict[str, str]], name: str, cycles: str) -> Counter[str]:
    layers: Counter[str] = Counter()
    for row in table:
        layers[row[name]] += round(float(row[cycles]))
    return layers


def recorded(shared: Path, model: str) -> Cycles:
    total = next(row for row in rows(shared / "peers/vela.csv") if row["model"] == model)
    layers = shared / f"peers/vela-layers/{model}.csv"
    table = rows(layers) if layers.exists() else []
    return Cycles(float(total["performance_cycles"]), by_tensor(table, "output_tensor", "op_cycles"))


def vela(model: Path, accelerator: str) -> Cycles:
    system = "Ethos_U55_High_End_Embedded" if "u55" in accelerator else "Ethos_U65_High_End"
    with tempfile.TemporaryDirectory() as folder:
        options = f"--accelerator-config {accelerator} --config Arm/vela.ini --system-config {system}"
        options += " --memory-mode Shared_Sram --optimise Performance --verbose-performance --output-dir"
        command = [sys.executable, "-m", "ethosu.vela", str(model), *options.split(), folder]
        subprocess.run(command, check=True, capture_output=True)
        total = rows(next(Path(folder).glob("*_summary_*.csv")))[0]["cycles_total"]
        layers = by_tensor(rows(next(Path(folder).glob("*per-layer.csv"))), "Name", "Op Cycles")
    return Cycles(float(total), layers)


def cycles_of(schedule: dict[str, Any]) -> Cycles:
    layers: Counter[str] = Counter()
    plans = schedule["plans"]
    for buffer in schedule["buffers"]:
        if buffer["kind"] == "whole" and buffer["region"] == "sram" and buffer["tensor"] != 0:
            plan = buffer["first_plan"]
            # An activation that is fused takes no cycles, and Vela names the layer after its result.
            layers[buffer["name"]] = plans[plan]["cycles"] or plans[plan - 1]["cycles"]
    return Cycles(schedule["cycles"], layers)


def sluice(command: Path, model: Path, accelerator: str) -> Cycles:
    """The fastest schedule without cascades. Like Vela's, it prefetches weights."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "schedule.json"
        options = f"--target {accelerator} --max-cascade 1 --goal fastest -o".split()
        subprocess.run([command, "plan", model, *options, file], check=True, capture_output=True)
        return cycles_of(json.loads(file.read_text()))


def report(command: Path, shared: Path, accelerator: str) -> None:
    print(f"\n{accelerator:<31}{'Vela':>11}{'error':>9}{'layers':>8}{'median':>8}")
    errors = []
    for model in MODELS:
        file = shared / f"corpus/tflite/{model}.tflite"
        reference = recorded(shared, model) if accelerator == RECORDED else vela(file, accelerator)
        ours = sluice(command, file, accelerator)
        layers = ours.layer_errors(reference)
        errors += layers
        median = f"{len(layers):>8}{statistics.median(layers):>8.1%}" if layers else ""
        print(f"{model:<31}{reference.total:>11,.0f}{ours.total / reference.total - 1:>+9.1%}{median}")
    print(f"{'all layers':<51}{len(errors):>8}{statistics.median(errors):>8.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("accelerators", nargs="*", default=[RECORDED, "ethos-u55-64", "ethos-u65-512"])
    command = Path(os.environ.get("SLUICE", ROOT / "build/bin/sluice"))
    shared = Path(os.environ.get("SLUICE_SHARED_DIR", ROOT.parent / "shared"))
    accelerators = parser.parse_args().accelerators
    if not shared.is_dir():
        print(f"skipped: {shared} is absent (set SLUICE_SHARED_DIR)")
        return
    for accelerator in accelerators:
        report(command, shared, accelerator)


if __name__ == "__main__":
    main()
