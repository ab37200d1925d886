"""What Python adds to a search, and how fast it sweeps. Usage: python_package.py [CANDIDATES]"""

import random
import statistics
import sys
import time
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "build/python"))

import sluice

# MobileNetV2's stages: channels, blocks, stride.
STAGES = [(24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]


def candidate(seed: int) -> sluice.Graph:
    """A MobileNetV2 with random resolution, width, depths, kernels and expansions: 65 parts on average."""
    choose = random.Random(seed).choice
    side, width = choose([96, 128, 160, 192, 224]), choose([0.35, 0.5, 0.75, 1.0])
    net = sluice.Builder(f"candidate{seed}")
    x = net.conv2d(net.input("image", [1, side, side, 3]), 32, 3, 2, activation="relu6")
    x = net.conv2d(net.depthwise_conv2d(x, kernel=3, activation="relu6"), 16)
    for channels, blocks, stride in STAGES:
        for block in range(blocks + choose([-1, 0, 1]) if blocks > 1 else 1):
            y = net.conv2d(x, net.shape(x)[3] * choose([3, 4, 6]), activation="relu6")
            y = net.depthwise_conv2d(y, 0, choose([3, 5, 7]), 1 if block else stride, activation="relu6")
            y = net.conv2d(y, 8 * round(channels * width / 8))
            x = net.add(x, y) if block else y
    return net.finish([net.fully_connected(net.mean(net.conv2d(x, 1280), [1, 2]), 1000)])


def overhead(model: sluice.Model, repeats: int = 21) -> str:
    """Each call is set against the time that sluice::plan measures inside it, so noise cancels."""
    target = sluice.Target()
    inner, added = [], []
    for _ in range(repeats):
        start = time.perf_counter()
        frontier = sluice.plan(model, target, threads=1)
        outer = time.perf_counter() - start
        inner.append(frontier.stats.seconds)
        added.append(outer - inner[-1])
        del frontier
    search, extra = min(inner), statistics.median(added)
    return f"{1e3 * search:.2f} ms in C++, and {1e6 * extra:.0f} us more from Python ({extra / search:.1%})"


def sweep(count: int, quick: bool) -> str:
    wall, cpu = time.perf_counter(), time.process_time()
    rows = sluice.sweep(map(candidate, range(count)), ["ethos-u55-256"], ["256KiB"], quick=quick)
    statuses = dict(Counter(row.status for row in rows))
    return f"{time.perf_counter() - wall:.1f} s, {time.process_time() - cpu:.1f} s of CPU, {statuses}"


if __name__ == "__main__":
    print("MobileNetV2:", overhead(sluice.load(ROOT / "samples/mobilenet_v2.json")))
    candidates = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
    print(f"{candidates} candidates, least memory:", sweep(candidates, quick=True))
    print(f"{candidates} candidates, fastest in 256 KiB:", sweep(candidates, quick=False))
