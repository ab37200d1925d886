"""Draws the README's picture, docs/frontier.svg, from what `sluice plan` prints. It needs matplotlib."""

import json
import subprocess
from pathlib import Path

from matplotlib import pyplot
from matplotlib.axes import Axes

ROOT = Path(__file__).resolve().parents[1]


def frontier(*options: str) -> list[tuple[float, float]]:
    """Each point in KiB and milliseconds."""
    command = ["build/bin/sluice", "plan", "samples/mobilenet_v2.json", "--json", *options]
    result = json.loads(subprocess.check_output(command, cwd=ROOT))
    cycle_ms = 1e3 * result["chosen"]["seconds"] / result["chosen"]["cycles"]
    return [(point["memory"] / 1024, point["cycles"] * cycle_ms) for point in result["frontier"]]


def draw(axes: Axes, points: list[tuple[float, float]], label: str, color: str) -> None:
    axes.step(*zip(*points, strict=True), where="post", color=color, linewidth=2, label=label)
    axes.annotate(f"{points[0][0]:.0f} KiB", points[0], (7, -3), textcoords="offset points", color=color)


def main() -> None:
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "sluice", "font.size": 9})
    figure, axes = pyplot.subplots(figsize=(7.6, 2.7), layout="constrained")
    usual, external = frontier(), frontier("--external-inputs")
    draw(axes, usual, "image held in SRAM", "#0969da")
    draw(axes, external, "image streamed in (--external-inputs)", "#bc4c00")
    fastest = f"whole tensors:\n{usual[-1][0]:,.0f} KiB"
    axes.annotate(fastest, usual[-1], (0, 8), textcoords="offset points", ha="center")

    axes.loglog()
    axes.minorticks_off()
    for axis, ticks in (axes.xaxis, [2**n for n in range(12)]), (axes.yaxis, [12.5 * 2**n for n in range(9)]):
        low, high = axis.get_view_interval()
        shown = [tick for tick in ticks if low <= tick <= high]
        axis.set_ticks(shown, [f"{tick:g}" for tick in shown])
    axes.set(xlabel="SRAM (KiB)", ylabel="latency (ms)")
    axes.set_title("MobileNetV2 on an Ethos-U55: the least latency at each size of memory", loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#eaeef2")
    axes.legend(frameon=False)
    figure.savefig(ROOT / "docs/frontier.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
