"""The Ethos-U cost model stays close to Vela's."""

import statistics
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))
import vela_accuracy


def test_cycles_are_close_to_the_recorded_ones(command, shared):
    errors = []
    for model in vela_accuracy.MODELS:
        reference = vela_accuracy.recorded(shared, model)
        ours = vela_accuracy.sluice(command, shared / f"corpus/tflite/{model}.tflite", vela_accuracy.RECORDED)
        assert ours.total == pytest.approx(reference.total, rel=0.15), model
        errors += ours.layer_errors(reference)
    assert len(errors) > 400
    assert statistics.median(errors) <= 0.1


@pytest.mark.parametrize("accelerator", ["ethos-u55-64", "ethos-u65-512"])
def test_cycles_are_close_to_velas_on_other_accelerators(command, shared, accelerator):
    model = shared / "corpus/tflite/person_detect.tflite"
    reference = vela_accuracy.vela(model, accelerator)
    ours = vela_accuracy.sluice(command, model, accelerator)
    assert ours.total == pytest.approx(reference.total, rel=0.15)
    assert statistics.median(ours.layer_errors(reference)) <= 0.1
