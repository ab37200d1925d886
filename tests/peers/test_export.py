"""Exported models, in TFLite Micro and in LiteRT."""

import re
import zipfile

import numpy as np
import pytest
from ai_edge_litert import interpreter as litert
from ai_edge_litert import schema_py_generated as schema

micro = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")

RUN_IN_MICRO = [
    "dtln",
    "ds_cnn_int16",
    "fastestdet_shufflenetv2",
    "micro_speech",
    "mlperf_resnet8",
    "mlperf_vww",
    "mnist_lstm",
    "person_detect",
    "while_loop",
]


def parsed(path):
    return schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)


def plain(value):
    """A flatbuffer's object tree, as values that compare."""
    if isinstance(value, np.ndarray):
        return value.tobytes()
    if isinstance(value, list):
        return [plain(item) for item in value]
    return {key: plain(item) for key, item in vars(value).items()} if hasattr(value, "__dict__") else value


def random_input(details, seed):
    random = np.random.default_rng(seed)
    scale = 1 if details["dtype"] == np.float32 else 9
    return (random.random(details["shape"]) * scale).astype(details["dtype"])


def run_in_micro(path, capfd):
    """The bytes of arena in use, and the outputs of two runs, so that state counts too."""
    graph = parsed(path).subgraphs[0]
    interpreter = micro.Interpreter.from_file(str(path), arena_size=4 << 20)
    outputs = []
    for run in range(2):
        for index in range(len(graph.inputs)):
            interpreter.set_input(random_input(interpreter.get_input_details(index), run), index)
        interpreter.invoke()
        outputs += [interpreter.get_output(index).tobytes() for index in range(len(graph.outputs))]
    interpreter.print_allocations()
    return int(re.search(r"allocation head (\d+)", capfd.readouterr().err)[1]), outputs


@pytest.mark.parametrize("name", RUN_IN_MICRO)
def test_micro_gives_the_same_outputs_in_the_printed_arena(sluice, shared, tmp_path, capfd, name):
    source, exported = shared / f"corpus/tflite/{name}.tflite", tmp_path / "out.tflite"
    printed = re.search(r"arena +([\d,]+)", sluice("export", source, "-o", exported))[1]
    arena_before, expected = run_in_micro(source, capfd)
    arena, outputs = run_in_micro(exported, capfd)
    assert outputs == expected
    assert arena == int(printed.replace(",", "")) <= arena_before


def test_a_reordered_model_gives_the_same_outputs(sluice, shared, tmp_path):
    def run(path):
        interpreter = litert.Interpreter(
            str(path), experimental_op_resolver_type=litert.OpResolverType.BUILTIN_REF
        )
        interpreter.allocate_tensors()
        for details in interpreter.get_input_details():
            interpreter.set_tensor(details["index"], random_input(details, details["index"]))
        interpreter.invoke()
        return [
            interpreter.get_tensor(details["index"]).tobytes() for details in interpreter.get_output_details()
        ]

    source, exported = shared / "corpus/tflite/toy_transformer_kv_cache.tflite", tmp_path / "out.tflite"
    assert "order  changed" in sluice("export", source, "-o", exported)
    assert run(exported) == run(source)


@pytest.mark.parametrize("name", ["blazeface_fp16", "mnist_lstm", "while_loop", "toy_transformer_kv_cache"])
def test_nothing_else_changes(sluice, shared, tmp_path, name):
    source, exported = tmp_path / "in.tflite", tmp_path / "out.tflite"
    source.write_bytes((shared / f"corpus/tflite/{name}.tflite").read_bytes())
    with zipfile.ZipFile(source, "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
    sluice("export", source, "-o", exported)

    before, after = parsed(source), parsed(exported)
    assert after.metadata.pop().name == b"OfflineMemoryAllocation"
    after.buffers.pop()
    for model in before, after:
        model.metadata = model.metadata or None
        model.subgraphs[0].operators.sort(key=lambda op: list(op.outputs))
    assert plain(after) == plain(before)
    assert zipfile.ZipFile(exported).read("labels.txt") == b"cat\ndog\n"


def test_a_model_that_vela_compiled_is_unchanged(sluice, shared, tmp_path):
    source, exported = shared / "corpus/tflite/person_detect_vela.tflite", tmp_path / "out.tflite"
    sluice("export", source, "-o", exported)
    assert exported.read_bytes() == source.read_bytes()


def test_a_damaged_model_leaves_the_old_output(sluice, shared, tmp_path):
    source, exported = tmp_path / "in.tflite", tmp_path / "out.tflite"
    source.write_bytes((shared / "corpus/tflite/mlperf_kws.tflite").read_bytes()[:30000])
    exported.write_text("old")
    sluice("export", source, "-o", exported, status=2)
    assert exported.read_text() == "old"
