"""ONNX models, planned and run by Sluice and compared with ONNX Runtime."""

import json
import os
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper
from onnx_nets import FLOAT, Net, RandomNet
from onnxruntime import quantization

YUNET_RANGE = "input=1x3x96..320:32x96..320:32"


def reference(path, x):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    return session.run(None, {session.get_inputs()[0].name: x})


def noise(*shape):
    return np.random.default_rng(1).standard_normal(shape).astype(np.float32)


class Bench:
    def __init__(self, command, sluice, folder):
        self.command, self.sluice, self.folder = command, sluice, folder
        self.schedule = folder / "schedule.json"

    def path(self, model):
        if not isinstance(model, onnx.ModelProto):
            return model
        onnx.save(model, self.folder / "model.onnx")
        return self.folder / "model.onnx"

    def plan(self, model, *flags):
        """Plans for the least memory, and saves the schedule."""
        arguments = ["--goal", "least-memory", "--json", "-o", self.schedule, *flags]
        return json.loads(self.sluice("plan", self.path(model), *arguments))["chosen"]

    def parts(self, model, *flags):
        return [name for plan in self.plan(model, *flags)["plans"] for name in plan["parts"]]

    def run(self, model, x, *flags):
        np.save(self.folder / "x.npy", x)
        text = self.sluice(
            "run", self.path(model), "--input", self.folder / "x.npy", "--output-dir", self.folder, *flags
        )
        return [np.load(self.folder / f"{index}.npy") for index in range(text.count(".npy"))]

    def check(self, model, x, tolerance=1e-4, plan=True):
        if plan:
            self.plan(model)
        actual = self.run(model, x, "--schedule", self.schedule)
        for ours, theirs in zip(actual, reference(self.path(model), x), strict=True):
            assert ours.shape == theirs.shape
            np.testing.assert_allclose(ours, theirs, atol=tolerance, rtol=0)

    def refusal(self, model, *flags):
        done = subprocess.run(
            [self.command, "plan", self.path(model), *flags], capture_output=True, text=True, check=False
        )
        assert done.returncode == 2, done.stderr
        return done.stderr


@pytest.fixture
def bench(command, sluice, tmp_path):
    return Bench(command, sluice, tmp_path)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SLUICE_SEEDS", "40"))))
def test_random_networks(bench, seed):
    net = RandomNet(seed)
    bench.check(net.model(*net.outputs), noise(*net.input_shape))


def classifier(shape=(1, 3, 32, 32), opset=18):
    net = Net(list(shape), opset)
    x = net.Relu(net.batch_norm(net.conv("x", 3, 16, strides=[2, 2]), 16))
    x = net.Add(x, net.conv(net.Relu(net.conv(x, 16, 16, group=16)), 16, 16, kernel=1))
    x = net.MaxPool(net.Concat(x, net.Sigmoid(x), axis=1), kernel_shape=[2, 2], strides=[2, 2])
    x = net.Flatten(net.GlobalAveragePool(x))
    return net.model(net.Softmax(net.Gemm(x, net.weights(10, 32), net.weights(10), transB=1)))


@pytest.mark.parametrize("opset", [9, 11, 13, 18, 21, 23])
def test_opsets(bench, opset):
    bench.check(classifier(opset=opset), noise(1, 3, 32, 32))


def test_opset_18_reduce_mean_in_an_ir_10_file(bench):
    net = Net([1, 3, 12, 12])
    mean = net.ReduceMean(net.conv("x", 3, 8), [-1, -2], keepdims=0)
    bench.check(net.model(mean, ir_version=10), noise(1, 3, 12, 12))


def test_batch_norm_and_constants_fold_away(bench):
    net = Net([1, 3, 8, 8])
    scale = net.Unsqueeze(net.Sqrt(net.Abs(net.weights(4))), [1, 2])
    x = net.Relu(net.Add(net.Mul(net.batch_norm(net.conv("x", 3, 4), 4), scale), net.weights(4, 1, 1)))
    assert len(bench.parts(net.model(x))) == 1
    bench.check(net.model(x), noise(1, 3, 8, 8))


def test_a_kept_tensor_is_not_folded_away(bench):
    net = Net([1, 3, 8, 8])
    inner = net.conv("x", 3, 4)
    outer = net.batch_norm(inner, 4)
    kept = bench.run(net.model(outer), noise(1, 3, 8, 8), "--keep", inner)[1]
    np.testing.assert_allclose(kept, reference(bench.path(net.model(inner)), noise(1, 3, 8, 8))[0], atol=1e-5)


def test_nhwc_between_transposes_needs_the_same_memory(bench):
    def layers(shape, before, after):
        net = Net(shape)
        x = "x"
        for depth, channels in (3, 24), (24, 24), (24, 8):
            x = net.Relu(after(net, net.conv(before(net, x), depth, channels)))
        return net.model(net.Gemm(net.Flatten(x), net.weights(5, 8 * 20 * 20), transB=1))

    nchw = layers([1, 3, 20, 20], lambda net, x: x, lambda net, x: x)
    nhwc = layers(
        [1, 20, 20, 3],
        lambda net, x: net.Transpose(x, perm=[0, 3, 1, 2]),
        lambda net, x: net.Transpose(x, perm=[0, 2, 3, 1]),
    )
    assert bench.plan(nchw)["memory"] == bench.plan(nhwc)["memory"]
    assert len(bench.parts(nchw)) == len(bench.parts(nhwc)) == 5
    bench.check(nhwc, noise(1, 20, 20, 3))


def quantized(real, x, *options, per_channel=True, **keywords):
    class Samples(quantization.CalibrationDataReader):
        samples = iter([{"x": x}])

        def get_next(self):
            return next(self.samples, None)

    small = real.with_name("small.onnx")
    quantization.quantize_static(real, small, Samples(), *options, per_channel=per_channel, **keywords)
    return small


@pytest.mark.parametrize("external", [False, True])
def test_large_quantized_weights_cost_the_same_planned_and_run(bench, external):
    net, x = Net([1, 32, 8, 8]), noise(1, 32, 8, 8)
    real = bench.path(net.model(net.conv(net.conv("x", 32, 48), 48, 32)))
    bench.check(quantized(real, x, use_external_data_format=external), x, tolerance=0.1)


@pytest.mark.parametrize("form", [quantization.QuantFormat.QDQ, quantization.QuantFormat.QOperator])
@pytest.mark.parametrize("activations", [quantization.QuantType.QInt8, quantization.QuantType.QUInt8])
def test_quantized_models_plan_at_their_own_size(bench, form, activations):
    real = bench.path(classifier())
    small = quantized(real, noise(1, 3, 32, 32), form, activation_type=activations)
    flags = ["--external-inputs", "--max-cascade", "1"]
    assert bench.plan(small, *flags)["memory"] < 0.4 * bench.plan(real, *flags)["memory"]
    bench.check(small, noise(1, 3, 32, 32), tolerance=0.02)


def test_external_weights_are_needed_only_to_run(bench, sluice, tmp_path):
    path = tmp_path / "split.onnx"
    onnx.save(classifier(), path, save_as_external_data=True, location="weights.bin", size_threshold=0)
    bench.check(path, noise(1, 3, 32, 32))
    expected = bench.plan(path)
    (tmp_path / "weights.bin").unlink()
    assert bench.plan(path) == expected
    sluice("run", path, "--input", tmp_path / "x.npy", "--output-dir", tmp_path, status=2)


def test_no_output_replaces_external_weights(bench, sluice, tmp_path):
    path, weights = tmp_path / "split.onnx", tmp_path / "weights.bin"
    onnx.save(classifier(), path, save_as_external_data=True, location=weights.name, size_threshold=0)
    before = weights.read_bytes()
    bench.plan(path)
    for flag in "-o", "--report", "--trace":
        assert "would replace the model's weights" in bench.refusal(path, flag, weights)
    sluice("verify", path, bench.schedule, "-o", weights, status=2)
    sluice("sweep", path, "-o", weights, status=2)
    assert weights.read_bytes() == before


def test_external_weights_must_be_in_the_models_folder(bench, tmp_path):
    model = classifier()
    onnx.external_data_helper.set_external_data(model.graph.initializer[1], "../weights.bin")
    model.graph.initializer[1].ClearField("raw_data")
    (tmp_path / "odd.onnx").write_bytes(model.SerializeToString())
    assert "outside the model's folder" in bench.refusal(tmp_path / "odd.onnx")


def test_an_unknown_operator_runs_whole_if_its_shape_is_declared(bench):
    net = Net(["batch", 3, "side", "side"])
    odd = net.Mystery(net.conv("x", 3, 4), domain="acme")
    model = net.model(net.conv(odd, 4, 2))
    assert "node 'Mystery1' (acme.Mystery" in bench.refusal(model, "--shape", "x=1x3x8x8")
    model.graph.value_info.append(helper.make_tensor_value_info(odd, FLOAT, ["batch", 4, "side", "side"]))
    assert bench.plan(model, "--shape", "x=1x3x8x8")["memory"] >= 2 * 4 * 8 * 8 * 4


def test_a_size_that_hangs_on_data_is_planned_at_its_largest(bench, sluice, tmp_path):
    net = Net([1, 800])
    found = net.NonZero("x")
    model = net.model(net.Cast(net.Shape(found), to=FLOAT))
    assert bench.plan(model)["memory"] == 800 * 4 + 2 * 800 * 8
    assert bench.plan(model, "--shape", f"{found}=2x10")["memory"] == 800 * 4 + 2 * 10 * 8
    np.save(tmp_path / "x.npy", noise(1, 800))
    sluice("run", bench.path(model), "--input", tmp_path / "x.npy", "--output-dir", tmp_path, status=2)

    net = Net([1, 100, 4])
    kept = net.NonMaxSuppression("x", net.Transpose("x", perm=[0, 2, 1]), [30])
    assert bench.plan(net.model(net.Shape(kept)))["memory"] == 2 * 400 * 4 + 4 * 30 * 3 * 8


def test_a_size_without_a_bound_is_asked_for(bench, sluice):
    net = Net([1, 8])
    frames = net.Range(0.0, net.ReduceSum("x", keepdims=0), 1.0)
    model = net.model(net.Add(frames, net.RandomNormalLike(frames)))
    assert f"pass --shape '{frames}=SHAPE'" in bench.refusal(model)
    assert bench.plan(model, "--shape", f"{frames}=1000")["memory"] == 2 * 4000
    sluice("verify", bench.path(model), bench.schedule)
    assert "--shape names" in bench.refusal(model, "--shape", f"{frames}=9", "--shape", "ReduceSum0_0=9")


def test_masks_and_indices_run(bench):
    net = Net([1, 6, 5])
    ids = net.Cast(net.Mul("x", 100.0), to=onnx.TensorProto.INT64)
    mask = net.Expand(net.Not(net.Equal(net.Mod(net.Div(net.Add(ids, 7), 3), 2), 0)), [4, 6, 5])
    low_bits = net.Cast(net.Cast(ids, to=onnx.TensorProto.INT8), to=FLOAT)
    model = net.model(net.Where(mask, net.Sin("x"), -9.0), net.Cast(mask, to=FLOAT), low_bits)
    bench.check(model, noise(1, 6, 5))


def test_masks_that_are_built_from_constants_are_worked_out(bench):
    net = Net([70, 70])
    mask = net.Trilu(net.Pad(net.CumSum(net.weights(68, 69), 1, reverse=1), [2, 0, 0, 1], 0.5), 1, upper=0)
    mask = net.ScatterND(mask, [[3], [-1]], net.GatherND(mask, [[60], [50]]), reduction="add")
    order = net.random.permuted(np.tile(np.arange(70), (70, 1)), axis=1)
    mask = net.ScatterElements(mask, order[:9], net.GatherElements(mask, order[-9:]), axis=1)
    model = net.model(net.Add("x", mask))
    assert len(bench.parts(model)) == 1
    bench.check(model, noise(70, 70))


def test_onnx_runtimes_fused_operators(bench):
    fused = {"domain": "com.microsoft"}
    net = Net([2, 3, 6, 6])
    x = net.FusedConv("x", net.weights(4, 3, 3, 3), activation="Clip", activation_params=[-0.5, 1.0], **fused)
    x = net.FusedConv(x, net.weights(4, 4, 1, 1), net.weights(4), x, activation="Relu", **fused)
    x = net.Flatten(net.FusedMatMul(x, x, alpha=0.5, transA=1, transBatchA=1, transBatchB=1, **fused))
    x = net.FusedGemm(x, net.weights(64, 5), activation="LeakyRelu", activation_alpha=0.3, **fused)
    bench.check(net.model(x), noise(2, 3, 6, 6))


def test_a_group_normalization_between_reshapes_moves_no_channels(bench):
    net = Net([2, 3, 10, 10])
    x = net.conv("x", 3, 16)
    groups = net.InstanceNormalization(net.Reshape(x, [0, 4, -1]), net.weights(4), net.weights(4))
    model = net.model(net.conv(net.Reshape(groups, net.Shape(x)), 16, 3))
    assert len(bench.parts(model)) == 5
    bench.check(model, noise(2, 3, 10, 10))


def test_a_quantized_normalization_runs(bench):
    net, x = Net([1, 6, 32]), noise(1, 6, 32)
    real = bench.path(net.model(net.LayerNormalization("x", net.weights(32), net.weights(32))))
    bench.check(quantized(real, x, per_channel=False), x, tolerance=0.06)


def test_dynamic_quantization_is_striped(bench):
    net = Net([256, 64])
    small, scale, zero = net.DynamicQuantizeLinear("x", outputs=3)
    sums = net.MatMulInteger(small, np.ones((64, 1), np.int8), zero)
    assert bench.plan(net.model(net.Mul(net.Cast(sums, to=FLOAT), scale)))["memory"] < 1.1 * 256 * 64 * 4


def test_an_unknown_axis_is_named_with_the_flag_to_pass(bench):
    model = classifier(["batch", 3, "height", 32])
    assert "axis 2 ('height'): pass --shape x=1x3xNx32" in bench.refusal(model)
    assert "axis 2 of input 'x' is unbounded" in bench.refusal(model, "--shape", "x=1x3x8..x32")
    assert "--shape names 'y'" in bench.refusal(classifier(), "--shape", "y=1x3x32x32")
    x = noise(2, 3, 20, 32)
    np.testing.assert_allclose(bench.run(model, x)[0], reference(bench.path(model), x)[0], atol=1e-5)


def test_functions_and_branches_are_inlined(bench):
    slope = helper.make_node("LeakyRelu", ["a"], ["b"])
    slope.attribute.append(
        helper.make_attribute_ref("alpha", onnx.AttributeProto.FLOAT, ref_attr_name="slope")
    )
    function = helper.make_function(
        "local", "Leak", ["a"], ["b"], [slope], [helper.make_opsetid("", 18)], ["slope"]
    )
    net = Net([1, 3, 6, 6])
    x = net.Leak(net.conv("x", 3, 4), domain="local", slope=0.3)
    then, otherwise = (
        helper.make_graph(
            [helper.make_node(op, [x], [op])], op, [], [helper.make_tensor_value_info(op, FLOAT, None)]
        )
        for op in ("Neg", "Exp")
    )
    model = net.model(net.If(net.Equal(net.Size("x"), 108), then_branch=then, else_branch=otherwise))
    model.functions.append(function)
    bench.check(model, noise(1, 3, 6, 6))


def test_attention_with_shape_arithmetic(bench, sluice):
    net = Net([1, "tokens", 16])
    x = net.LayerNormalization("x", net.weights(16), net.weights(16))
    heads = net.Concat(net.Shape(x, end=2), [2, 8], axis=0)
    q, k, v = (
        net.Reshape(net.Add(net.MatMul(x, net.weights(16, 16)), net.weights(16)), heads) for _ in "qkv"
    )
    scores = net.MatMul(net.Transpose(q, perm=[0, 2, 1, 3]), net.Transpose(k, perm=[0, 2, 3, 1]))
    positions = net.Range(0, net.Gather(net.Shape(x), 1), 1)
    mask = net.Where(net.Less(net.Unsqueeze(positions, [1]), positions), -1e9, 0.0)
    mixed = net.MatMul(net.Softmax(net.Add(scores, mask)), net.Transpose(v, perm=[0, 2, 1, 3]))
    model = net.model(net.Erf(net.Reshape(net.Transpose(mixed, perm=[0, 2, 1, 3]), net.Shape(x))))
    bench.plan(model, "--shape", "x=1x1..24x16")
    assert json.loads(sluice("verify", bench.path(model), bench.schedule, "--json"))["shapes"] == 24
    for tokens in 1, 7, 24:
        bench.check(model, noise(1, tokens, 16), plan=False)


@pytest.mark.parametrize(
    ("equation", "other"),
    [
        ("bihd,bjhd->bhij", (2, 6, 4, 5)),
        ("...hd,hdc->...c", (4, 5, 7)),
        ("abcd,de", (5, 2)),
        ("abcd,ec->ea", (3, 4)),
        ("abcd,abcd->", (2, 3, 4, 5)),
        ("abcd->db", None),
    ],
)
def test_einsum_becomes_a_product(bench, equation, other):
    net = Net([2, 3, 4, 5])
    operands = ["x", net.weights(*other)] if other else ["x"]
    bench.check(net.model(net.Einsum(*operands, equation=equation)), noise(2, 3, 4, 5))


@pytest.mark.parametrize("shared", [4, 2])
def test_attention_never_holds_all_its_scores(bench, shared):
    net = Net([1, 96, 32], opset=23)
    k, v = (net.MatMul("x", net.weights(8 * shared, 32).T) for _ in "kv")
    y = net.Attention("x", k, v, net.weights(96, 96), q_num_heads=4, kv_num_heads=shared, is_causal=1)
    assert bench.plan(net.model(y))["memory"] < 4 * 96 * 96 * 4
    bench.check(net.model(y), noise(1, 96, 32))


def test_a_query_that_sees_no_key_gives_zeros(bench):
    net = Net([1, 2, 3, 4], opset=23)
    model = net.model(net.Attention("x", "x", "x", np.tri(3, k=-1, dtype=bool)))
    x = noise(1, 2, 3, 4)
    y = bench.run(model, x)[0]
    assert not y[:, :, 0].any()
    np.testing.assert_allclose(y[:, :, 1], x[:, :, 0], atol=1e-6)


def test_a_skip_normalization_is_a_sum_and_a_normalization(bench):
    net = Net([1, 6, 16])
    operands = ["x", net.Tanh("x"), *(net.weights(16) for _ in range(3))]
    y, _, _, total = net.SkipLayerNormalization(*operands, outputs=4, domain="com.microsoft")
    bench.check(net.model(y, total), noise(1, 6, 16))


def test_a_normalization_runs_in_place(bench):
    net = Net([1, 4, 20, 20])
    model = net.model(net.InstanceNormalization("x", net.weights(4), net.weights(4)))
    assert bench.plan(model)["memory"] < 1.1 * 4 * 4 * 20 * 20
    bench.check(model, noise(1, 4, 20, 20))


def test_the_data_picks_rows_of_a_table(bench):
    net = Net([1, 6, 5])
    bench.check(
        net.model(net.Gather(net.weights(5, 4), net.ArgMax("x", axis=-1, keepdims=0))), noise(1, 6, 5)
    )


def test_a_range_runs_only_its_own_shapes(bench, sluice, tmp_path):
    path = bench.path(classifier(["batch", 3, "height", "width"]))
    bench.plan(path, "--shape", "x=1..2x3x9..16x12..20:8")
    bench.check(path, noise(2, 3, 11, 12), plan=False)
    assert (
        json.loads(sluice("verify", path, bench.schedule, "--shape", "x=1x3x9x20", "--json"))["shapes"] == 1
    )
    sluice("verify", path, bench.schedule, "--shape", "x=1x3x8x20", status=4)
    np.save(tmp_path / "x.npy", noise(1, 3, 9, 13))
    sluice(
        "run",
        path,
        "--schedule",
        bench.schedule,
        "--input",
        tmp_path / "x.npy",
        "--output-dir",
        tmp_path,
        status=2,
    )


def test_damaged_files_are_refused_or_read(command, tmp_path):
    whole = classifier().SerializeToString()
    nodes = whole.index(b"c0", whole.index(b"Softmax"))
    random = np.random.default_rng(2)
    for attempt in range(40):
        damaged = bytearray(whole[: random.integers(len(whole))] if attempt < 5 else whole)
        if attempt >= 5:
            damaged[random.integers(nodes)] = random.integers(128)
        (tmp_path / "damaged.onnx").write_bytes(damaged)
        done = subprocess.run(
            [command, "plan", tmp_path / "damaged.onnx", "--axes", "1"], capture_output=True, check=False
        )
        assert done.returncode in (0, 2), done.stderr


def test_the_corpus_plans_and_verifies(bench, sluice, shared):
    shapes = {"silero_vad_op15": "input=1x576", "yunet_n_dynamic": "input=1x3x320x320"}
    for path in sorted((shared / "corpus/onnx").glob("*.onnx")):
        if path.stem == "super_resolution_op18":
            assert "DecodeImage" in bench.refusal(path, "--shape", "image=1000")
            continue
        bench.plan(path, "--axes", "1", *(["--shape", shapes[path.stem]] if path.stem in shapes else []))
        sluice("verify", path, bench.schedule)


def test_mobilenet_and_its_quantized_twin(bench, shared):
    real, small = (shared / f"corpus/onnx/mobilenet_v2_035_128{end}.onnx" for end in ("", "_qdq"))
    assert (
        bench.plan(small, "--external-inputs")["memory"]
        <= 0.3 * bench.plan(real, "--external-inputs")["memory"]
    )
    bench.check(real, noise(1, 3, 128, 128))


def test_yunet_over_a_range(bench, sluice, shared):
    path = shared / "corpus/onnx/yunet_n_dynamic.onnx"
    refusal = bench.refusal(path, "--shape", "input=1x3x96..320x96..320")
    assert "at input=1x3x96x103" in refusal and "node 'Add_" in refusal
    bench.plan(path, "--shape", YUNET_RANGE)
    assert json.loads(sluice("verify", path, bench.schedule, "--json"))["shapes"] == 64
    for height, width in (96, 96), (160, 288), (320, 320):
        pixels = np.random.default_rng(3).uniform(0, 255, (1, 3, height, width)).astype(np.float32)
        bench.check(path, pixels, plan=False)
