"""Prints every measured figure of the docs, as Markdown. Name sections to run only those."""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import geometric_mean
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BIN = ROOT / "build/bin"
SHARED = Path(os.environ.get("SLUICE_SHARED_DIR", ROOT.parent / "shared")).resolve()
MEMORY_MODELS = [
    "mlperf_kws",
    "mlperf_resnet8",
    "mlperf_vww",
    "person_detect",
    "mobilenet_v1_100_224_headless",
    "mobilenet_v2_100_224",
    "yolo_fastest_face_320",
    "ssd_mobilenet_v3",
]
VELA_OPTIONS = [
    "--accelerator-config",
    "ethos-u55-256",
    "--optimise",
    "Size",
    "--config",
    "Arm/vela.ini",
    "--system-config",
    "Ethos_U55_High_End_Embedded",
    "--memory-mode",
    "Shared_Sram",
]
# What the yardstick took beside each peer's recorded runs.
TVM_YARDSTICK, VELA_YARDSTICK = 0.40, 0.52

Record = dict[str, Any]


def call(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True).stdout


def seconds(repeats: int, *command: object) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call(*command)
        times.append(time.perf_counter() - start)
    return min(times)


def call_with_peak(*command: object) -> tuple[str, float]:
    """Also gives the process's peak memory, in MiB."""
    with tempfile.NamedTemporaryFile("r") as figure:
        return call("/usr/bin/time", "--format=%M", "--output", figure.name, *command), int(
            figure.read()
        ) / 1024


def yardstick() -> float:
    """Scales a peer's recorded times to this machine."""
    return seconds(3, "/usr/bin/python3", "-c", "sum(range(10**8))")


def peers(name: str) -> dict[str, Record]:
    with (SHARED / "peers" / name).open() as file:
        header, *rows = csv.reader(file)
    return {row[0]: dict(zip(header[1:], map(float, row[1:]), strict=True)) for row in rows}


def measure(prefix: str, repeats: int = 5) -> dict[str, Record]:
    """The quickest repetition of each benchmark under a prefix, with its time in milliseconds."""
    options = [
        f"--benchmark_filter=^{prefix}/",
        f"--benchmark_repetitions={repeats}",
        "--benchmark_min_time=0.05",
    ]
    runs = json.loads(call(BIN / "sluice_bench", "--benchmark_format=json", *options))["benchmarks"]
    best = {}
    for run in sorted(runs, key=lambda run: -run["real_time"]):
        if run["run_type"] == "iteration":
            best[
                run["name"].removeprefix(prefix + "/").split("/iterations")[0].removesuffix("/manual_time")
            ] = run
    return dict(sorted(best.items()))


def table(title: str, columns: dict[str, str], rows: Iterable[tuple[Any, ...]]) -> None:
    """`columns` maps each heading after the first to its format. The last row is the geometric mean."""
    body = list(rows)
    body.append(("**geometric mean**", *map(geometric_mean, list(zip(*body, strict=True))[1:])))
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, *values in body:
        print(f"| {name} | {' | '.join(map(str.format, columns.values(), values))} |", flush=True)


def model_file(name: str) -> Path:
    return SHARED / f"corpus/tflite/{name}.tflite"


def tvm() -> None:
    recorded = {name: row for name, row in peers("tvm.csv").items() if row["parts"] >= 14}
    scale = yardstick() / TVM_YARDSTICK
    print(f"TVM's times are the recorded ones, scaled by {scale:.2f}.")
    wide, production, through = measure("default"), measure("production"), measure("through_waists", 1)
    table(
        "Graph",
        {
            "Parts": "{:.0f}",
            "Default, ms": "{:.1f}",
            "Against `wide`": "{:,.0f}x",
            "One axis, ms": "{:.2f}",
            "Against `production`": "{:.0f}x",
            "Through waists, ms": "{:.0f}",
            "Peak, MiB": "{:.0f}",
            "Least bytes": "{:,.0f}",
            "Of `production`": "{:.2f}",
        },
        (
            (
                name,
                row["parts"],
                wide[name]["real_time"],
                1e3 * scale * row["wide_seconds"] / wide[name]["real_time"],
                production[name]["real_time"],
                1e3 * scale * row["production_seconds"] / production[name]["real_time"],
                through[name]["real_time"],
                call_with_peak(BIN / "sluice", "plan", SHARED / f"graphs/{name}.json")[1],
                wide[name]["least"],
                wide[name]["least"] / row["production_least_bytes"],
            )
            for name, row in recorded.items()
        ),
    )


def memory() -> None:
    def row(name: str, vela: Record) -> tuple[Any, ...]:
        def plan(*options: object) -> Any:
            return json.loads(call(BIN / "sluice", "plan", model_file(name), "--json", *options))

        def arena(point: Record) -> int:
            """Gaps between buffers can put it above the point's memory, so the budget rises until it fits."""
            budget = point["memory"]
            while True:
                done = subprocess.run(
                    [BIN / "sluice", "plan", model_file(name), "--json", f"--budget={budget}"],
                    capture_output=True,
                    check=False,
                )
                chosen = json.loads(done.stdout)["chosen"]
                if chosen and chosen["cycles"] <= point["cycles"]:
                    return int(chosen["arena"])
                budget += 1 + budget // 500

        frontier = plan()["frontier"]
        least = plan("--goal", "least-memory")["chosen"]["arena"]
        allowed = frontier[-1]["cycles"] * vela["size_cycles"] / vela["performance_cycles"]
        quick = arena(next((point for point in frontier if point["cycles"] <= allowed), frontier[-1]))
        return name, vela["size_bytes"], least, least / vela["size_bytes"], quick, quick / vela["size_bytes"]

    columns = {
        "Vela": "{:,.0f}",
        "Least arena": "{:,.0f}",
        "Ratio": "{:.2f}",
        "At Vela's slow-down": "{:,.0f}",
        "Its ratio": "{:.2f}",
    }
    rows = [row(name, vela) for name, vela in peers("vela.csv").items()]
    table("Model", columns, (row for row in rows if row[0] in MEMORY_MODELS))
    table("Other model", columns, (row for row in rows if row[0] not in MEMORY_MODELS))
    camera = measure("camera_input", 1)["iterations:1"]
    print(
        f"\nMobileNetV2 with an external input needs {camera['least']:,.0f} B. Multiply-accumulates, of unstriped:"
    )
    print(f"{camera['86000']:.3f}x in 86,000 B and {camera['172000']:.3f}x in 172,000 B.")


def vela() -> None:
    recorded, scale = peers("vela.csv"), yardstick() / VELA_YARDSTICK
    print(
        f"The times of Vela's scheduler are the recorded ones, scaled by {scale:.2f}. Commands run side by side."
    )
    frontier, budget = measure("model"), measure("budget")

    def row(name: str, folder: str) -> tuple[Any, ...]:
        theirs = seconds(
            3, Path(sys.executable).with_name("vela"), model_file(name), *VELA_OPTIONS, "--output-dir", folder
        )
        ours = seconds(10, BIN / "sluice", "plan", model_file(name))
        scheduler = 1e3 * scale * recorded[name]["scheduling_seconds"]
        return (
            name,
            frontier[name]["real_time"],
            budget[name]["real_time"],
            scheduler,
            1e3 * ours,
            1e3 * theirs,
            theirs / ours,
        )

    columns = {
        "Frontier, ms": "{:.1f}",
        "One budget, ms": "{:.1f}",
        "Vela's scheduler, ms": "{:.1f}",
        "`sluice plan`, ms": "{:.0f}",
        "`vela`, ms": "{:.0f}",
        "Faster": "{:.0f}x",
    }
    with tempfile.TemporaryDirectory() as folder:
        table("Model", columns, (row(name, folder) for name in MEMORY_MODELS))


def large() -> None:
    def run(name: str, parts: int) -> tuple[float, float]:
        options = [
            f"--benchmark_filter=^large/{name}/{parts}/",
            "--benchmark_min_time=0",
            "--benchmark_format=json",
        ]
        output, peak = call_with_peak(BIN / "sluice_bench", *options)
        return json.loads(output)["benchmarks"][0]["real_time"] / 1e3, peak

    def row(name: str) -> tuple[Any, ...]:
        (small_time, small_peak), (large_time, large_peak) = run(name, 1_000), run(name, 10_000)
        return name, large_time, large_time / small_time, large_peak, large_peak / small_peak

    listed = call(BIN / "sluice_bench", "--benchmark_list_tests", "--benchmark_filter=^large/").split()
    columns = {
        "10,000 parts, s": "{:.1f}",
        "Of 1,000 parts": "{:.1f}x",
        "Peak, MiB": "{:.0f}",
        "Peak of 1,000": "{:.1f}x",
    }
    table("Generator", columns, map(row, sorted({name.split("/")[1] for name in listed})))
    spills = ((name, measure(f"spill/{name}", 1)["manual_time"]["real_time"]) for name in MEMORY_MODELS[:-1])
    table("Model", {"With a spill region, ms": "{:.0f}"}, spills)
    print(f"\n64 parallel branches take {measure('branches')['64']['real_time']:.0f} ms.")


def threads() -> None:
    one, two = measure("default"), measure("two_threads")
    table(
        "Graph",
        {"One thread, ms": "{:.2f}", "Two threads": "{:.2f}x"},
        ((name, run["real_time"], run["real_time"] / two[name]["real_time"]) for name, run in one.items()),
    )
    runs, stops, cores = measure("threads", 3), measure("stop", 1), ["2", "4", "16", "128", "unlimited"]
    table(
        "Generator",
        {
            "One thread, ms": "{:.0f}",
            "Two threads": "{:.2f}x",
            **{f"Simulated, {count}": "{:.1f}x" for count in cores},
            "Stop, ms": "{:.1f}",
        },
        (
            (
                name,
                runs[f"{name}/1"]["real_time"],
                runs[f"{name}/1"]["real_time"] / runs[f"{name}/2"]["real_time"],
                *(simulated[count] for count in cores),
                stops[name]["real_time"],
            )
            for name, simulated in measure("simulated", 1).items()
        ),
    )


def others() -> None:
    """The benchmarks behind the other pages of the docs."""
    ours = "default|two_threads|through_waists|production|model|spill|budget|large|threads|simulated|stop|branches|camera_input"
    subprocess.run([BIN / "sluice_bench", f"--benchmark_filter=-^({ours})/"], check=True)
    for script in sorted(set(ROOT.glob("bench/*.py")) - {Path(__file__).resolve()}):
        print(f"\n### {script.stem}\n", flush=True)
        subprocess.run([sys.executable, script], check=True)


def main() -> None:
    sections: dict[str, Callable[[], None]] = {
        section.__name__: section for section in (tvm, memory, vela, large, threads, others)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(sections))
    for name in parser.parse_args().sections or sections:
        if name not in sections:
            parser.error(f"there is no section {name}")
        print(f"\n## {name}\n", flush=True)
        sections[name]()


if __name__ == "__main__":
    main()
