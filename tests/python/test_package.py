import json
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import sluice

ROOT = Path(__file__).resolve().parents[2]
SAMPLE = ROOT / "samples/mobilenet_v2.json"
ONE_AXIS = sluice.SearchSpace(max_axes=1)


def command(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "sluice", *map(str, arguments)], capture_output=True, text=True, check=False
    )


def copy_of(value):
    return pickle.loads(pickle.dumps(value))


@pytest.fixture(scope="module")
def frontier():
    return sluice.plan(SAMPLE, "ethos-u55-128", space=ONE_AXIS)


@pytest.fixture(scope="module")
def filters():
    """A float network, an input for it, and what NumPy makes of that."""
    random = np.random.default_rng(1)
    image = random.standard_normal((1, 20, 12, 3), np.float32)
    first, second = (
        random.standard_normal((16, 3, 3, 3), np.float32),
        random.standard_normal((2, 1, 1, 16), np.float32),
    )
    net = sluice.Builder()
    x = net.input("image", image.shape, "float32")
    x = net.apply("conv2d", [x, net.constant(first)], kernel=3, activation="relu")
    graph = net.finish([net.apply("conv2d", [x, net.constant(second)])])
    windows = np.lib.stride_tricks.sliding_window_view(image, (3, 3), (1, 2))
    return graph, image, np.einsum("nhwcyx,oyxc->nhwo", windows, first).clip(0) @ second[:, 0, 0].T


def test_python_and_the_command_agree(frontier, tmp_path):
    done = command(
        "plan",
        SAMPLE,
        "--target=ethos-u55-128",
        "--axes=1",
        "--budget=300K",
        "--json",
        "-o",
        tmp_path / "s.json",
    )
    printed = json.loads(done.stdout)
    assert [{"memory": p.memory, "cycles": p.cycles} for p in frontier.points] == printed["frontier"]
    schedule = frontier.fastest_within("300K")
    assert schedule.arena == printed["chosen"]["arena"]
    assert schedule.explain().holders[0].name == printed["chosen"]["peak"]["buffers"][0]["name"]
    assert sluice.load_schedule(tmp_path / "s.json", SAMPLE).buffers == schedule.buffers
    schedule.save(tmp_path / "saved.json")
    assert command("verify", SAMPLE, tmp_path / "saved.json").returncode == 0
    assert command("plan", "absent.json").returncode == 2


def test_a_saved_schedule_records_the_shapes_it_was_loaded_at(tmp_path):
    model = sluice.load(SAMPLE, shapes={"image": [1, 64, 96, 3]})
    sluice.plan(model, space=ONE_AXIS).schedule(0).save(tmp_path / "s.json")
    assert command("verify", SAMPLE, tmp_path / "s.json").returncode == 0
    assert sluice.load_schedule(tmp_path / "s.json", SAMPLE).graph.tensors[0].shape[1] == 64


def test_steps_cover_each_output(filters):
    schedule = sluice.plan(filters[0]).schedule(0)
    made = np.zeros((1, 18, 10, 2), bool)
    for step in schedule.steps():
        if step.kind == "run" and step.part == 1:
            made[np.ix_(*step.outputs[0].box)] = True
    assert made.all()


def test_every_schedule_computes_what_numpy_does(filters):
    graph, image, expected = filters
    frontier = sluice.plan(copy_of(graph), "cortex-m7")
    assert len(frontier.points) > 1
    for point in range(len(frontier.points)):
        (output,) = sluice.Executor(frontier.schedule(point)).run([np.asfortranarray(image)])
        np.testing.assert_allclose(output, expected, atol=1e-3)
    with pytest.raises(sluice.InputError, match="float32"):
        sluice.Executor(frontier.schedule(0)).run([image.astype(np.float64)])


def test_partitions_run(filters):
    graph, image, expected = filters
    system = {"backends": [{"name": "core", "target": "cortex-m7", "devices": 2}]}
    found = copy_of(sluice.partition(graph, system))
    assert sorted(part for share in found.partitions for part in share.parts) == [0, 1]
    np.testing.assert_allclose(sluice.Executor(found).run([image])[0], expected, atol=1e-3)
    system["backends"][0]["memory"] = 10
    with pytest.raises(sluice.DoesNotFit):
        sluice.partition(graph, system)


def test_objects_pickle(frontier):
    schedule = frontier.schedule(0)
    for value in (
        sluice.load(SAMPLE),
        sluice.Target("cortex-m55"),
        schedule,
        next(schedule.steps()),
        schedule.explain(),
    ):
        assert copy_of(value) == value
    assert schedule != frontier.schedule(1)
    copy_of(schedule).verify()
    restored = copy_of(frontier)
    assert restored.points == frontier.points
    assert restored.fastest_within("300K") == frontier.fastest_within("300K")


def test_errors_are_distinct(frontier):
    with pytest.raises(sluice.DoesNotFit) as caught:
        frontier.fastest_within(1000)
    least = copy_of(caught.value).least.arena
    assert frontier.fastest_within(least).arena == least
    with pytest.raises(sluice.InputError, match="absent.tflite"):
        sluice.plan("absent.tflite")
    with pytest.raises(sluice.InputError, match="cortex-m7"):
        sluice.Target("z80")
    with pytest.raises(sluice.InputError, match="int8"):
        sluice.Builder().input("x", [4], "int7")
    with pytest.raises(IndexError):
        frontier.schedule(len(frontier.points))
    with pytest.raises(AttributeError):
        frontier.schedule(0).graph.tensors[0].kept = True


def test_ctrl_c_ends_a_search_while_other_threads_run(request):
    # A shell starts background jobs with the signal ignored, and Python then installs no handler.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    net = sluice.Builder()
    x = net.input("image", [1, 512, 512, 8])
    for layer in range(20_000):
        x = net.conv2d(x, 8 + layer % 97, 3)
    graph = net.finish([x])
    # The timer can only fire if the search has let go of the GIL.
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        sluice.plan(graph, space=sluice.SearchSpace(max_cascade=1000, stripe_factors=8))


def test_the_manual_runs_and_checks_against_the_stubs(tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    (tmp_path / "manual.py").write_text("\n".join(blocks))
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    subprocess.run([sys.executable, "manual.py"], cwd=tmp_path, check=True)
    check = [sys.executable, "-m", "mypy", "--strict", "--config-file", "mypy.ini", "manual.py"]
    (tmp_path / "mypy.ini").write_text("[mypy]\n[mypy-distributed.*]\nfollow_imports = skip\n")
    subprocess.run(check, cwd=tmp_path, check=True)
