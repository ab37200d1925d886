"""Times `sluice run` beside LiteRT, in CPU time on one thread. Each loads a model and runs it once."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage
from typing import Any

import numpy as np
from ai_edge_litert import interpreter as litert_module

Interpreter: Any = litert_module.Interpreter  # It has no annotations.
OpResolverType = litert_module.OpResolverType

ROOT = Path(__file__).resolve().parents[1]
SLUICE = os.environ.get("SLUICE", ROOT / "build/bin/sluice")
MODELS = Path(os.environ.get("SLUICE_SHARED_DIR", ROOT.parent / "shared")) / "corpus/tflite"
NAMES = [
    "mlperf_resnet8",
    "blazeface_fp16",
    "ssd_mobilenet_v3",
    "mobilenet_v2_100_224",
    "deeplabv3_mnv2_dm05",
]


def cpu_seconds() -> float:
    children = getrusage(RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def best_milliseconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = cpu_seconds()
        work()
        times.append(cpu_seconds() - start)
    return 1000 * min(times)


def sluice(*arguments: object) -> bytes:
    return subprocess.check_output([SLUICE, *map(str, arguments)])


def litert(model: Path, image: Path, kernels: OpResolverType) -> None:
    interpreter = Interpreter(str(model), num_threads=1, experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], np.load(image))
    interpreter.invoke()


def measure(model: Path, folder: Path) -> list[float]:
    image, schedule = folder / "x.npy", folder / "schedule.json"
    detail = Interpreter(str(model)).get_input_details()[0]
    np.save(image, np.random.default_rng(0).uniform(0, 100, detail["shape"]).astype(detail["dtype"]))
    points = json.loads(sluice("plan", model, "--json"))["frontier"]
    run = partial(sluice, "run", model, "--schedule", schedule, "--input", image, "--output-dir", folder)
    times = []
    for point in (points[-1], points[0]):
        sluice("plan", model, "--budget", point["memory"], "-o", schedule)
        times.append(best_milliseconds(run))
    for kernels in (OpResolverType.BUILTIN_REF, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES):
        times.append(best_milliseconds(partial(litert, model, image, kernels)))
    return times


def main() -> None:
    if not MODELS.is_dir():
        print(f"skipped: {MODELS} is absent (set SLUICE_SHARED_DIR)", file=sys.stderr)
        return
    print(f"{'ms':24}{'fastest':>18}{'least memory':>18}{'LiteRT reference':>18}{'LiteRT optimized':>18}")
    with tempfile.TemporaryDirectory() as folder:
        for name in NAMES:
            times = measure(MODELS / f"{name}.tflite", Path(folder))
            print(f"{name:24}" + "".join(f"{each:18.0f}" for each in times))


if __name__ == "__main__":
    main()
