"""`sluice run` against LiteRT's reference kernels."""

import json

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from tflite_models import Net, invoke, litert, pack, random_array, random_inputs, small_network

CONVOLUTIONAL = [
    "blazeface_fp16",
    "deeplabv3_mnv2_dm05",
    "ds_cnn_int16",
    "fastestdet_shufflenetv2",
    "mcunet_320kb_imagenet",
    "mcunet_v2_large",
    "micro_speech",
    "mlperf_autoencoder",
    "mlperf_kws",
    "mlperf_resnet8",
    "mlperf_resnet8_float",
    "mlperf_streaming_wakeword",
    "mlperf_vww",
    "mobilenet_v1_100_224_headless",
    "mobilenet_v2_035_96",
    "mobilenet_v2_100_224",
    "person_detect",
    "ssd_mobilenet_v3",
    "yolo_fastest_face_320",
]
IMAGE = [2, 9, 7, 5]
RELU6 = schema.ActivationFunctionType.RELU6


def for_litert(path):
    """The model with what LiteRT refuses put right, and with float weights for float activations."""
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    tensors = model.subgraphs[0].tensors
    for tensor in tensors:
        if tensor.quantization and tensor.shape is not None and len(tensor.shape) == 1:
            tensor.quantization.quantizedDimension = 0
    for operator in model.subgraphs[0].operators:
        x, weights = (tensors[i] for i in np.resize(operator.inputs, 2))
        if (x.type, weights.type) != (schema.TensorType.FLOAT32, schema.TensorType.INT8):
            continue
        scales = np.ones(len(weights.shape), int)
        scales[weights.quantization.quantizedDimension] = -1
        buffer = model.buffers[weights.buffer]
        reals = buffer.data.view(np.int8).reshape(weights.shape) * weights.quantization.scale.reshape(scales)
        buffer.data = reals.astype(np.float32).ravel().view(np.uint8)
        weights.type, weights.quantization = schema.TensorType.FLOAT32, None
    return pack(model)


def check(sluice, folder, model, inputs, expected, *options, steps=0):
    for i, array in enumerate(inputs):
        np.save(folder / f"x{i}.npy", array)
        options += ("--input", folder / f"x{i}.npy")
    sluice("run", model, *options, "--output-dir", folder)
    for i, wanted in enumerate(expected):
        got = np.load(folder / f"{i}.npy")
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        if got.dtype == np.float32:
            np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-4)
        else:
            assert np.abs(got.astype(int) - wanted).max() <= steps


@pytest.mark.parametrize("name", CONVOLUTIONAL)
def test_corpus_at_least_memory_mid_frontier_and_fastest(sluice, shared, tmp_path, name):
    model = shared / f"corpus/tflite/{name}.tflite"
    reference = litert(for_litert(model))
    inputs = random_inputs(reference)
    expected = invoke(reference, inputs)
    points = json.loads(sluice("plan", model, "--json"))["frontier"]
    for point in sorted({0, len(points) // 2, len(points) - 1}):
        check(sluice, tmp_path, model, inputs, expected, "--budget", points[point]["memory"])


def unary(name, coding=None, options=None, **fields):
    return lambda net, x: net.apply(name, [x], IMAGE, options, coding and coding(net, x), **fields)


def binary(name, options=None, shape=IMAGE, **fields):
    return lambda net, x: net.apply(name, [x, net.input(shape)], IMAGE, options, **fields)


def alike(name, shape, arguments=lambda net: [], options=None, **fields):
    """An operator whose result is stored as its input is."""
    return lambda net, x: net.apply(name, [x, *arguments(net)], shape, options, net.coding_of(x), **fields)


def fractions(low):
    """The coding that LiteRT demands of results from `low` to 1."""

    def coding(net, _):
        if net.dtype.kind == "f" or net.dtype == np.int16:
            return None if net.dtype.kind == "f" else ([2**-15], [0])
        return [(1 - low) / 256], [int(np.iinfo(net.dtype).min) - 128 * low]

    return coding


def pool(name):
    window = {"strideH": 2, "strideW": 2, "filterHeight": 3, "filterWidth": 2}
    return alike(name, [2, 5, 4, 5], options="Pool2D", **window)


def reduction(name, shape, *axes):
    return lambda net, x: net.apply(
        name, [x, net.integers(*axes)], shape, "Reducer", keepDims=len(shape) == 4
    )


def resize(name, options, **fields):
    return alike(name, [2, 20, 5, 5], lambda net: [net.integers(20, 5)], options, **fields)


def transposed(net, x):
    weights, bias = net.weights(x, [4, 3, 3, 5])
    inputs = [net.integers(2, 18, 14, 4), weights, x, bias]
    return net.apply("TRANSPOSE_CONV", inputs, [2, 18, 14, 4], "TransposeConv", strideH=2, strideW=2)


def extreme(name):
    return lambda net, x: net.apply(
        name, [x, net.input([5], net.coding_of(x))], IMAGE, coding=net.coding_of(x)
    )


def prelu(net, x):
    slopes = net.constant(random_array(net.random, [1, 1, 5], net.dtype), net.coding(1))
    return net.apply("PRELU", [x, slopes], IMAGE)


def matmul(shape, result, **fields):
    return lambda net, x: net.apply(
        "BATCH_MATMUL", [x, net.input(shape)], [2, 9, *result], "BatchMatMul", net.coding(20), **fields
    )


ALL = ["int8", "uint8", "int16", "float32"]
SIGNED = ["int8", "int16", "float32"]
OPERATORS = {
    "conv": (ALL, lambda net, x: net.convolve(x, 3, 70, stride=2, fusedActivationFunction=RELU6)),
    "dilated conv": (ALL, lambda net, x: net.convolve(x, 3, 6, dilation=2)),
    "pointwise": (ALL, lambda net, x: net.convolve(net.convolve(x, 1, 300), 1, 19)),
    "depthwise": (ALL, lambda net, x: net.convolve(x, 5, stride=2)),
    "multiplier": (ALL, lambda net, x: net.convolve(x, 3, dilation=2, depthMultiplier=3)),
    "transposed conv": (ALL, transposed),
    "fully connected": (
        ALL,
        lambda net, x: net.apply(
            "FULLY_CONNECTED", [x, *net.weights(x, [70, 315])], [2, 70], "FullyConnected"
        ),
    ),
    "matmul": (["int8", "float32"], matmul([9, 5, 70], [7, 70])),
    "swapped matmul": (["int8", "float32"], matmul([2, 1, 3, 7], [5, 3], adjX=True, adjY=True)),
    "average pool": (ALL, pool("AVERAGE_POOL_2D")),
    "max pool": (ALL, pool("MAX_POOL_2D")),
    "add": (ALL, binary("ADD", "Add", fusedActivationFunction=RELU6)),
    "sub": (ALL, binary("SUB", "Sub", [7, 1])),
    "mul": (ALL, binary("MUL", "Mul", [2, 1, 1, 5])),
    "div": (["float32"], binary("DIV", "Div")),
    "squared difference": (["int8", "float32"], binary("SQUARED_DIFFERENCE")),
    "minimum": (ALL, extreme("MINIMUM")),
    "maximum": (ALL, extreme("MAXIMUM")),
    "prelu": (["int8", "uint8", "float32"], prelu),
    "relu": (ALL, unary("RELU")),
    "relu6": (["int8", "uint8", "float32"], unary("RELU6", Net.coding_of)),
    "leaky relu": (ALL, unary("LEAKY_RELU", options="LeakyRelu", alpha=0.2)),
    "hard swish": (["int8", "uint8", "float32"], unary("HARD_SWISH")),
    "logistic": (ALL, unary("LOGISTIC", fractions(0))),
    "tanh": (ALL, unary("TANH", fractions(-1))),
    "exp": (SIGNED, unary("EXP")),
    "abs": (SIGNED, unary("ABS")),
    "softmax": (ALL, unary("SOFTMAX", fractions(0), "Softmax", beta=1.5)),
    "requantize": (["int8", "uint8", "int16"], unary("QUANTIZE")),
    "dequantize": (["int8", "uint8", "int16"], lambda net, x: net.apply("DEQUANTIZE", [x], IMAGE, dtype="f")),
    "quantize": (["float32"], lambda net, x: net.apply("QUANTIZE", [x], IMAGE, None, ([0.007], [3]), "int8")),
    "mean": (ALL, reduction("MEAN", [2, 1, 1, 5], 1, 2)),
    "mean of channels": (ALL, reduction("MEAN", [2, 9, 7], 3)),
    "sum": (ALL, reduction("SUM", [2, 7, 5], 1)),
    "reduce max": (ALL, alike("REDUCE_MAX", [2, 5], lambda net: [net.integers(1, 2)], "Reducer")),
    "arg max": (
        ["int8", "uint8", "float32"],
        lambda net, x: net.apply(
            "ARG_MAX", [x, net.integers(3)], [2, 9, 7], "ArgMax", dtype="int32", outputType=2
        ),
    ),
    "bilinear": (ALL, resize("RESIZE_BILINEAR", "ResizeBilinear")),
    "bilinear corners": (ALL, resize("RESIZE_BILINEAR", "ResizeBilinear", alignCorners=True)),
    "bilinear centres": (ALL, resize("RESIZE_BILINEAR", "ResizeBilinear", halfPixelCenters=True)),
    "nearest": (ALL, resize("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor")),
    "nearest corners": (ALL, resize("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor", alignCorners=True)),
    "nearest centres": (
        ALL,
        resize("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor", halfPixelCenters=True),
    ),
    "pad": (ALL, alike("PAD", [2, 12, 8, 7], lambda net: [net.integers([0, 0], [1, 2], [0, 1], [2, 0])])),
    "transpose": (ALL, alike("TRANSPOSE", [2, 5, 9, 7], lambda net: [net.integers(0, 3, 1, 2)])),
    "gather": (ALL, alike("GATHER", [2, 9, 7, 3], lambda net: [net.integers(4, 0, 2)], "Gather", axis=3)),
}
# LiteRT interpolates these in tables, where Sluice gives the nearest value.
STEPS = {("logistic", "int16"): 1, ("tanh", "int16"): 2, ("exp", "int16"): 64}


@pytest.mark.parametrize("name, dtype", [(name, t) for name, (types, _) in OPERATORS.items() for t in types])
def test_operator(sluice, tmp_path, name, dtype, seed=0):
    net = Net(dtype, seed)
    model = tmp_path / "model.tflite"
    model.write_bytes(net.finish(OPERATORS[name][1](net, net.input(IMAGE))))
    reference = litert(model.read_bytes())
    inputs = random_inputs(reference)
    check(sluice, tmp_path, model, inputs, invoke(reference, inputs), steps=STEPS.get((name, dtype), 0))


@pytest.mark.parametrize("name", ["mul", "relu", "leaky relu", "abs"])
def test_int16_shows_the_last_bit_of_a_factor(sluice, tmp_path, name):
    for seed in range(1, 13):
        test_operator(sluice, tmp_path, name, "int16", seed)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("name", ["CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED"])
def test_factors_are_right_to_the_last_bit(sluice, tmp_path, name, dtype):
    """The sums are the 64 around a tie, and so large that a factor in the wrong precision moves it."""
    scales = [0.0235284772, 1.51481805e-7, 0.0311]
    net = Net(dtype)
    x = net.input([1, 1, 1, 1], ([scales[0]], [0]))
    shape = {"DEPTHWISE_CONV_2D": [1, 1, 1, 64], "FULLY_CONNECTED": [64, 1]}.get(name, [64, 1, 1, 1])
    weights = net.constant(np.zeros(shape, dtype), ([scales[1]], [0]))
    first, second, third = (float(np.float32(scale)) for scale in scales)
    sums = np.arange(-32, 32, dtype=np.int32) + round(100.5 * third / first / second)
    inputs = [x, weights, net.constant(sums, ([first * second], [0]))]
    fields = {"strideH": 1, "strideW": 1, "options": "Conv2D"}
    if name == "DEPTHWISE_CONV_2D":
        fields.update(options="DepthwiseConv2D", depthMultiplier=64)
    elif name == "TRANSPOSE_CONV":
        fields.update(options="TransposeConv")
        inputs = [net.integers(1, 1, 1, 64), weights, x, inputs[2]]
    elif name == "FULLY_CONNECTED":
        fields = {"options": "FullyConnected", "keepNumDims": True}
    model = tmp_path / "model.tflite"
    model.write_bytes(net.finish(net.apply(name, inputs, [1, 1, 1, 64], coding=([third], [0]), **fields)))
    inputs = [np.zeros([1, 1, 1, 1], dtype)]
    expected = invoke(litert(model.read_bytes()), inputs)
    assert set(expected[0].ravel()) == {100, 101}
    check(sluice, tmp_path, model, inputs, expected)


def test_inputs_come_before_or_after_the_model(sluice, tmp_path):
    model, x = tmp_path / "a.tflite", tmp_path / "x.npy"
    model.write_bytes(small_network())
    np.save(x, np.ones([1, 36, 60, 3], np.int8))
    sluice("run", model, "--input", x, "--output-dir", tmp_path / "after")
    sluice("run", "--input", x, model, "--output-dir", tmp_path / "before")
    assert (tmp_path / "before/0.npy").read_bytes() == (tmp_path / "after/0.npy").read_bytes()
    sluice("run", "--input", x, "--output-dir", tmp_path, status=2)

    kept = x.read_bytes()
    sluice("run", model, "--input", x.rename(tmp_path / "0.npy"), "--output-dir", tmp_path, status=2)
    assert (tmp_path / "0.npy").read_bytes() == kept


def test_refusals_write_nothing(sluice, tmp_path):
    model, other, schedule = tmp_path / "a.tflite", tmp_path / "b.tflite", tmp_path / "schedule.json"
    model.write_bytes(small_network())
    other.write_bytes(small_network(np.int16))
    sluice("plan", other, "-o", schedule)
    np.save(tmp_path / "right.npy", np.zeros([1, 36, 60, 3], np.int8))
    np.save(tmp_path / "wrong.npy", np.zeros([1, 60, 36, 3], np.int8))
    run = ["run", model, "--output-dir", tmp_path / "out", "--input"]
    sluice(*run, tmp_path / "wrong.npy", status=2)
    sluice(*run, tmp_path / "right.npy", "--budget", 100, status=3)
    sluice(*run, tmp_path / "right.npy", "--schedule", schedule, status=4)
    assert not (tmp_path / "out").exists()
