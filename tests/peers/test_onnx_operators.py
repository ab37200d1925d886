"""ONNX's own test cases for each operator. Sluice may refuse one, but must never get one wrong.

They take minutes, so they run only with SLUICE_ONNX_CASES=1.
"""

import os
import re
import subprocess
import warnings

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.backend.test.case import node

pytestmark = pytest.mark.skipif(not os.environ.get("SLUICE_ONNX_CASES"), reason="set SLUICE_ONNX_CASES=1")


def is_plain(array):
    return (
        isinstance(array, (np.ndarray, np.generic))
        and array.dtype.kind in "biuf"
        and array.dtype.isbuiltin == 1
    )


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        found = node.collect_testcases(None)
    found = [case for case in found if all(map(is_plain, [*case.data_sets[0][0], *case.data_sets[0][1]]))]
    # Dropout is the identity in inference. ONNX's own evaluator fails the expanded float16 LogSoftmax too.
    unfair = re.compile("training_dropout|logsoftmax_small_log_probability_float16.*expanded")
    return [case for case in found if not unfair.search(case.name)]


def prepared(case, variable):
    """The model, with only its first `variable` inputs left to be fed, and no output shapes to lean on."""
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    graph = model.graph
    arrays = [np.asarray(array) for array in case.data_sets[0][0]]
    for info, array in list(zip(graph.input, arrays, strict=True))[variable:]:
        graph.initializer.append(numpy_helper.from_array(array, info.name))
    for output in graph.output:
        output.type.tensor_type.ClearField("shape")
    return model, arrays[:variable]


def outputs_of(command, model, inputs, folder):
    """None if Sluice refuses."""
    onnx.save(model, folder / "model.onnx")
    arguments = [command, "run", folder / "model.onnx", "--output-dir", folder, "--axes", "1"]
    for index, array in enumerate(inputs):
        np.save(folder / f"in{index}.npy", array)
        arguments += ["--input", folder / f"in{index}.npy"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert done.returncode in (0, 2), done.stderr
    if done.returncode == 2:
        print("REFUSED", model.graph.name, len(inputs), done.stderr.replace("\n", " ")[-170:])
        return None
    return [np.load(folder / f"{index}.npy") for index in range(len(model.graph.output))]


def agrees(actual, expected):
    expected = np.asarray(expected)
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return False
    # Integer kernels round in fixed point.
    slack = 1 if expected.dtype in (np.int8, np.uint8) else 1e-5
    return np.allclose(actual.astype(float), expected.astype(float), rtol=1e-3, atol=slack, equal_nan=True)


def compare(cases, outputs, expected):
    """Gives the share of cases that Sluice took."""
    results = [(case, outputs(case)) for case in cases]
    taken = [(case, actual) for case, actual in results if actual is not None]
    wrong = [case.name for case, actual in taken if not all(map(agrees, actual, expected(case)))]
    assert not wrong, " ".join(wrong)
    print(f"TAKEN {len(taken)} of {len(cases)}")
    return len(taken) / len(cases)


@pytest.mark.parametrize("variable", [1, 0], ids=["run", "folded"])
def test_values(cases, command, tmp_path, variable):
    share = compare(
        cases,
        lambda case: outputs_of(command, *prepared(case, variable), tmp_path),
        lambda case: case.data_sets[0][1],
    )
    assert share > 0.2


def test_shapes(cases, command, tmp_path):
    def shapes(case):
        model, inputs = prepared(case, 1)
        for output in model.graph.output:
            model.graph.node.append(helper.make_node("Shape", [output.name], [output.name + "/shape"]))
            output.CopyFrom(
                helper.make_tensor_value_info(output.name + "/shape", onnx.TensorProto.INT64, None)
            )
        return outputs_of(command, model, inputs, tmp_path)

    share = compare(
        cases, shapes, lambda case: [np.array(np.shape(y), np.int64) for y in case.data_sets[0][1]]
    )
    assert share > 0.7
