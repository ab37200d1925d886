"""The command on real models, whole and damaged. SLUICE_SEEDS sets how many damaged files it gets."""

import json
import os
import random
import resource
import subprocess

import pytest

SEEDS = int(os.environ.get("SLUICE_SEEDS", "60"))


def test_every_shared_model_plans(sluice, shared):
    models = [*shared.glob("corpus/tflite/*.tflite"), *shared.glob("graphs/*.json")]
    assert models
    for model in models:
        result = json.loads(sluice("plan", model, "--json"))
        assert result["exact"], model
        assert result["chosen"]["arena"] >= result["frontier"][0]["memory"] > 0, model


def caps():
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def status(command, path, contents):
    path.write_bytes(contents)
    done = subprocess.run(
        [command, "plan", path, "--threads", "1"], capture_output=True, preexec_fn=caps, check=False
    )
    assert done.returncode == 0 or done.stderr.startswith(b"sluice: "), done.stderr
    return done.returncode


def test_a_truncated_model_exits_2(command, shared, tmp_path):
    whole = (shared / "corpus/tflite/while_loop.tflite").read_bytes()
    # The last few bytes are padding.
    for size in range(0, len(whole) - 4, max(len(whole) // SEEDS, 1)):
        assert status(command, tmp_path / "cut.tflite", whole[:size]) == 2, size


@pytest.mark.parametrize("name", ["mlperf_kws", "mnist_lstm"])
def test_a_corrupted_model_plans_or_is_refused(command, shared, tmp_path, name):
    whole = (shared / f"corpus/tflite/{name}.tflite").read_bytes()
    # Small words are indices, extents and counts. The rest are mostly weights.
    words = [at for at in range(0, len(whole) - 3, 4) if whole[at + 2 : at + 4] == b"\0\0"]
    statuses = set()
    for seed in range(SEEDS):
        chance = random.Random(seed)
        damaged = bytearray(whole)
        for at in chance.sample(words, 1 + seed % 3):
            damaged[at + chance.choice([0, 0, 1, 2, 3])] = chance.randrange(256)
        statuses.add(status(command, tmp_path / "damaged.tflite", damaged))
        # A damaged extent may leave a model that is sound but does not fit.
        assert statuses <= {0, 2, 3}, seed
    assert {0, 2} <= statuses
