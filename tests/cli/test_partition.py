"""sluice partition and sluice tables, and --system on verify and run."""

import json
from pathlib import Path

import numpy as np
import pytest

SAMPLES = Path(__file__).resolve().parents[2] / "samples"
MOBILENET = SAMPLES / "mobilenet_v2.json"
PAIR = "ethos-u55-cortex-m55"


@pytest.fixture
def save(tmp_path):
    def write(value, name="input.json"):
        (tmp_path / name).write_text(json.dumps(value))
        return tmp_path / name

    return write


def test_a_shipped_system_is_its_file(sluice):
    by_name = sluice("partition", MOBILENET, "--system", "four-accelerators", "--json", "--threads", 1)
    assert by_name == sluice(
        "partition", MOBILENET, "--system", SAMPLES / "systems/four-accelerators.json", "--json"
    )
    result = json.loads(by_name)
    assert [part for partition in result["partitions"] for part in partition["parts"]] == list(range(65))
    assert [partition["device"] for partition in result["partitions"]] == [0, 1, 2, 3]
    assert result["interval"] == max(device["cycles"] for device in result["devices"])
    assert all(partition["schedule"]["plans"] for partition in result["partitions"])


def test_a_saved_partitioning_verifies_until_it_is_changed(sluice, tmp_path, save):
    file = tmp_path / "split.json"
    sluice("partition", MOBILENET, "--system", "four-accelerators", "-o", file)
    result = json.loads(file.read_text())
    checked = json.loads(sluice("verify", MOBILENET, file, "--system", "four-accelerators", "--json"))
    assert checked["cycles"] == result["cycles"]
    sluice("verify", MOBILENET, file, "--system", PAIR, status=4)
    result["partitions"].reverse()
    sluice("verify", MOBILENET, save(result), "--system", "four-accelerators", status=4)


def test_a_partitioned_run_equals_the_whole(sluice, shared, tmp_path):
    model = shared / "corpus/tflite/mlperf_resnet8.tflite"
    np.save(tmp_path / "x.npy", np.random.default_rng(0).integers(-128, 128, (1, 32, 32, 3), np.int8))
    run = ["run", model, "--input", tmp_path / "x.npy", "--output-dir"]
    sluice(*run, tmp_path / "whole")
    assert "1 partition" not in sluice(*run, tmp_path / "split", "--system", "four-accelerators")
    assert (tmp_path / "split/0.npy").read_bytes() == (tmp_path / "whole/0.npy").read_bytes()


def test_a_target_file_is_found_beside_its_system(sluice, save):
    save({"base": "cortex-m7", "clock_hz": 1e6}, "slow.json")
    system = save({"backends": [{"name": "cpu", "target": "slow.json"}]})
    assert json.loads(sluice("partition", MOBILENET, "--system", system, "--json"))["clock_hz"] == 1e6


def test_the_files_of_a_system_are_never_replaced(sluice, save):
    target = save({"base": "cortex-m7"}, "core.json")
    system = save({"backends": [{"name": "cpu", "target": "core.json"}]})
    for file in (system, target):
        before = file.read_text()
        sluice("partition", MOBILENET, "--system", system, "-o", file, status=2)
        assert file.read_text() == before


def test_what_does_not_fit_is_named_and_nothing_is_written(sluice, save):
    system = save({"backends": [{"name": "npu", "devices": 4, "memory": "1MiB"}]})
    output = save("precious", "old.json")
    result = json.loads(sluice("partition", MOBILENET, "--system", system, "--json", "-o", output, status=3))
    assert result["shortfall"]["subject"].startswith("operator '")
    assert result["shortfall"]["missing"] > 0
    assert output.read_text() == '"precious"'


@pytest.mark.parametrize(
    "backend",
    [
        {"deny": ["conv2"]},
        {"memory": -1},
        {"devices": 0},
        {"target": "ethos"},
        {"colour": 1},
        {"allow": "add"},
    ],
)
def test_a_bad_system_is_bad_input(sluice, save, backend):
    sluice("partition", MOBILENET, "--system", save({"backends": [{"name": "npu", **backend}]}), status=2)


def test_tables_fit_where_the_heuristics_fail(sluice, save):
    instance = save({"capacity": ["600MiB"] * 2, "bytes": ["300MiB"] * 2 + ["200MiB"] * 3})
    result = json.loads(sluice("tables", instance, "--json"))
    assert result["devices"] in ([0, 0, 1, 1, 1], [1, 1, 0, 0, 0])
    assert result["max_cost"] == 3
    failed = json.loads(sluice("tables", instance, "--json", "--method", "greedy", status=3))
    assert failed["shortfall"]["missing"] == 100 << 20
    sluice("tables", save({"capacity": [1], "bytes": [1, 2], "cost": [1]}), status=2)
