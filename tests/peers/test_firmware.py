"""`sluice emit`, compiled for this computer and for a Cortex-M, against `sluice run`."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from tflite_models import small_network

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/firmware"
EXHAUSTIVE = "SLUICE_SEEDS" in os.environ
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
SANITIZERS = ["-O1" if EXHAUSTIVE else "-O0", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
QUICK = ["tflite/micro_speech.tflite", "tflite/mlperf_resnet8.tflite"]
SLOW = [
    "onnx/mobilenet_v2_035_128_qdq.onnx",
    "tflite/deeplabv3_mnv2_dm05.tflite",
    "tflite/fastestdet_shufflenetv2.tflite",
    "tflite/mcunet_320kb_imagenet.tflite",
    "tflite/mcunet_v2_large.tflite",
    "tflite/mlperf_autoencoder.tflite",
    "tflite/mlperf_kws.tflite",
    "tflite/mlperf_streaming_wakeword.tflite",
    "tflite/mlperf_vww.tflite",
    "tflite/mobilenet_v1_100_224_headless.tflite",
    "tflite/mobilenet_v2_100_224.tflite",
    "tflite/person_detect.tflite",
    "tflite/ssd_mobilenet_v3.tflite",
    "tflite/yolo_fastest_face_320.tflite",
]

needs_qemu = pytest.mark.skipif(
    not (shutil.which("qemu-system-arm") and shutil.which("arm-none-eabi-gcc")),
    reason="needs qemu-system-arm and gcc-arm-none-eabi",
)


def emit(sluice, folder, model, *options):
    """Writes the firmware and input.bin. Gives the header, and the bytes that `sluice run` makes of that input."""
    sluice("emit", model, *options, "--prefix", "model", "--output-dir", folder)
    header = (folder / "model.h").read_text()
    (dtype, shape), *outputs = re.findall(r": (\w+) ([\dx]+), row-major", header)
    image = np.random.default_rng(0).uniform(-1, 1, [int(extent) for extent in shape.split("x")])
    image = (image if dtype == "float32" else (image * 128).astype(int)).astype(dtype)
    image.tofile(folder / "input.bin")
    np.save(folder / "x.npy", image.transpose(0, 3, 1, 2) if model.suffix == ".onnx" else image)
    sluice("run", model, "--max-cascade", 1, "--input", folder / "x.npy", "--output-dir", folder)
    return header, b"".join(np.load(folder / f"{i}.npy").tobytes() for i in range(len(outputs)))


def run_sanitized(folder, *sources):
    command = ["cc", *STRICT, *SANITIZERS, "-I", ".", *sources, "model.c", "model_weights.c", "-o", "model"]
    subprocess.run(command, cwd=folder, check=True)
    subprocess.run(["./model"], cwd=folder, check=True)
    return (folder / "output.bin").read_bytes()


def run_on_qemu(folder):
    subprocess.run([EXAMPLE / "run-on-qemu", folder], check=True, timeout=600)
    return (folder / "output.bin").read_bytes()


@pytest.fixture
def small(tmp_path):
    (tmp_path / "small.tflite").write_bytes(small_network())
    return tmp_path / "small.tflite"


@pytest.mark.parametrize("point", [0, -1], ids=["least memory", "fastest"])
@pytest.mark.parametrize("name", QUICK + SLOW * EXHAUSTIVE)
def test_corpus_in_exactly_its_arena(sluice, shared, tmp_path, name, point):
    model = shared / "corpus" / name
    memory = json.loads(sluice("plan", model, "--target", "cortex-m4", "--json"))["frontier"][point]["memory"]
    header, expected = emit(sluice, tmp_path, model, "--budget", memory)
    assert int(re.search(r"ARENA_BYTES (\d+)", header)[1]) <= memory
    writes = "".join(
        f"fwrite(model_output{i}(arena), 1, MODEL_OUTPUT{i}_BYTES, out);"
        for i in re.findall(r"OUTPUT(\d+)_BYTES", header)
    )
    (tmp_path / "main.c").write_text(f"""
        #include <stdio.h>
        #include <stdlib.h>
        #include "model.h"
        int main(void) {{
          void* arena = malloc(MODEL_ARENA_BYTES);
          FILE *in = fopen("input.bin", "rb"), *out = fopen("output.bin", "wb");
          if (!fread(model_input0(arena), MODEL_INPUT0_BYTES, 1, in)) abort();
          model_run(arena);
          {writes}
          free(arena);
        }}""")
    assert run_sanitized(tmp_path, "main.c") == expected


def test_a_camera_is_asked_for_each_row_once_if_the_budget_allows(sluice, small, tmp_path):
    """The image is wider than it is high, so stripes of columns would be smaller."""
    options = ["--external-inputs", "--budget"]
    printed = sluice("emit", small, *options, "3KiB", "--output-dir", tmp_path)
    budget = re.search(r"row once takes a budget of ([\d,]+) B", printed)[1]
    assert int(budget.replace(",", "")) < 7000
    header, expected = emit(sluice, tmp_path, small, *options, budget)
    assert "#define MODEL_READS_ROWS_ONCE 1" in header
    assert run_sanitized(tmp_path, EXAMPLE / "main.c", EXAMPLE / "host.c") == expected


@needs_qemu
def test_a_small_model_on_a_cortex_m(sluice, small, tmp_path):
    _, expected = emit(sluice, tmp_path, small, "--budget", "12KiB")
    assert len(set(expected)) > 5
    assert run_on_qemu(tmp_path) == expected


@needs_qemu
@pytest.mark.skipif(not EXHAUSTIVE, reason="set SLUICE_SEEDS for the slow tests")
def test_mcunet_in_256_kib_of_ram(sluice, shared, tmp_path):
    _, expected = emit(
        sluice, tmp_path, shared / "corpus/tflite/mcunet_320kb_imagenet.tflite", "--budget", "253KiB"
    )
    assert run_on_qemu(tmp_path) == expected


def test_refusals_write_nothing(sluice, small, tmp_path):
    floats = tmp_path / "floats.tflite"
    floats.write_bytes(small_network(np.float32))
    folder = ["--output-dir", tmp_path / "out"]
    sluice("emit", floats, *folder, status=2)
    sluice("emit", small, *folder, "--prefix", "../up", status=2)
    sluice("emit", small, *folder, "--budget", 100, status=3)
    assert not (tmp_path / "out").exists()


def test_files_are_named_after_the_model(sluice, small, tmp_path):
    printed = sluice("emit", small.rename(tmp_path / "2 cats*.tflite"), "--output-dir", tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        f"model_2_cats{end}" for end in (".c", ".h", "_kernels.inc", "_weights.c")
    ]
    assert re.search(r"Arena: [\d,]+ B.*\nFlash: [\d,]+ B", printed)
