import csv
import io
import itertools
import json
import multiprocessing
import subprocess
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
import sluice
from distributed import Client, LocalCluster

COMMAND = Path(__file__).resolve().parents[2] / "build/bin/sluice"
TARGETS = ["ethos-u55-64", "cortex-m7"]
BUDGETS = [100, "16KiB"]


def candidate(number):
    net = sluice.Builder(f"net{number}")
    x = net.input("image", [1, 16 + number % 7 * 4, 16, 4])
    return net.finish([net.conv2d(net.conv2d(x, 32, 3), 8, 3)])


def rows_with(executor):
    return list(
        sluice.sweep([*map(candidate, range(12)), "absent.onnx"], TARGETS, BUDGETS, executor=executor)
    )


def test_processes_give_the_rows_of_a_plain_sweep():
    rows = rows_with(None)
    assert [row.status for row in rows] == ["does_not_fit", "fits"] * 24 + ["error"] * 4
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert rows_with(pool) == rows


def test_dask_gives_the_rows_of_a_plain_sweep():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
        assert rows_with(client.get_executor()) == rows_with(None)


def test_an_endless_sweep_takes_only_a_window_ahead():
    numbers = itertools.count()
    rows = sluice.sweep(map(candidate, numbers), quick=True, window=4)
    assert [row.index for row in itertools.islice(rows, 10)] == list(range(10))
    rows.close()
    assert next(numbers) <= 14


def test_a_lone_name_is_not_taken_letter_by_letter():
    with pytest.raises(TypeError, match="list"):
        sluice.sweep(["model.tflite"], "cortex-m7")


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_the_command_writes_the_same_rows_and_names_stay_text(tmp_path, ending):
    folder = tmp_path / "models"
    folder.mkdir()
    for number, name in enumerate(["=1+1", "</script><b>", 'a,"b"\n']):
        graph = {
            "tensors": [{"name": name, "shape": [1, 16, 16, 8]}],
            "parts": [{"op": "conv2d", "attrs": {"channels": 1}}],
        }
        (folder / f"{number}.json").write_text(json.dumps(graph))
    (folder / "3.json").write_text("{")
    output = tmp_path / f"command.{ending}"
    subprocess.run(
        [COMMAND, "sweep", folder, "--target", "cortex-m7", "--budget", "1M", "-o", output], check=True
    )
    sluice.write_rows(
        sluice.sweep(sorted(folder.iterdir()), ["cortex-m7"], ["1M"]), tmp_path / f"python.{ending}"
    )
    text = output.read_text()
    assert (tmp_path / f"python.{ending}").read_text() == text
    rows = list(csv.DictReader(io.StringIO(text)) if ending == "csv" else map(json.loads, text.splitlines()))
    assert [row["largest"] for row in rows] == [
        "'=1+1" if ending == "csv" else "=1+1",
        "</script><b>",
        'a,"b"\n',
        "",
    ]
    assert [row["status"] for row in rows] == ["fits", "fits", "fits", "error"]


def test_rows_never_replace_an_input(tmp_path):
    model, target = tmp_path / "model.json", tmp_path / "chip.json"
    texts = {
        model: '{"tensors": [{"name": "x", "shape": [4]}], "parts": [{"op": "tanh"}]}',
        target: '{"base": "cortex-m7"}',
    }
    for path, text in texts.items():
        path.write_text(text)
    for output in texts:
        assert (
            subprocess.run(
                [COMMAND, "sweep", model, "--target", target, "-o", output], check=False
            ).returncode
            == 2
        )
    with pytest.raises(sluice.InputError, match="would replace"):
        sluice.write_rows(sluice.sweep([model]), model)
    assert {path: path.read_text() for path in texts} == texts


def test_the_command_takes_a_shape(shared):
    sweep = [
        COMMAND,
        "sweep",
        shared / "corpus/onnx/yunet_n_dynamic.onnx",
        "--quick",
        "--shape",
        "input=1x3x64x64",
    ]
    assert ",fits," in subprocess.check_output(sweep, text=True)
