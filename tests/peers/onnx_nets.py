"""Small ONNX models for the tests."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

FLOAT = onnx.TensorProto.FLOAT


class Net:
    """`net.Conv(x, weights, strides=[2, 2])` adds a node and gives its output. Arrays become initializers."""

    def __init__(self, shape, opset=18, seed=0):
        self.random = np.random.default_rng(seed)
        self.opset = opset
        self.graph = helper.make_graph([], "net", [helper.make_tensor_value_info("x", FLOAT, shape)], [])

    def weights(self, *shape):
        spread = np.sqrt(np.prod(shape[1:]))
        return (self.random.standard_normal(shape) / spread).astype(np.float32)

    def name(self, operand):
        if isinstance(operand, str):
            return operand
        array = np.asarray(operand, np.float32 if np.asarray(operand).dtype == np.float64 else None)
        self.graph.initializer.append(numpy_helper.from_array(array, f"c{len(self.graph.initializer)}"))
        return self.graph.initializer[-1].name

    def __getattr__(self, operator):
        def add(*operands, outputs=1, **attributes):
            name = f"{operator}{len(self.graph.node)}"
            made = [f"{name}_{index}" for index in range(outputs)]
            self.graph.node.append(
                helper.make_node(operator, [*map(self.name, operands)], made, name, **attributes)
            )
            return made[0] if outputs == 1 else made

        return add

    def conv(self, x, depth, channels, kernel=3, **attributes):
        weights = self.weights(channels, depth // attributes.get("group", 1), kernel, kernel)
        return self.Conv(x, weights, self.weights(channels), pads=[kernel // 2] * 4, **attributes)

    def batch_norm(self, x, channels):
        return self.BatchNormalization(
            x, *(self.weights(channels) for _ in range(3)), 0.5 + abs(self.weights(channels))
        )

    def model(self, *outputs, ir_version=8):
        imports = [helper.make_opsetid("", self.opset)]
        imports += [
            helper.make_opsetid(domain, 1) for domain in {node.domain for node in self.graph.node} - {""}
        ]
        model = helper.make_model(self.graph, opset_imports=imports, ir_version=ir_version)
        model.graph.output.extend(helper.make_tensor_value_info(name, FLOAT, None) for name in outputs)
        return model


class RandomNet(Net):
    """Mixes filters with every way of moving axes, which is where a reader that reorders them can go wrong."""

    def __init__(self, seed):
        self.input_shape = [
            int(n) for n in np.random.default_rng(seed).integers([1, 2, 4, 4], [3, 7, 10, 10])
        ]
        super().__init__(self.input_shape, seed=seed)
        self.shapes = {"x": self.input_shape}
        moves = [getattr(self, name) for name in dir(RandomNet) if name.startswith("move_")]
        moves += [self.move_conv] * 3 + [self.move_transpose, self.move_reshape]
        last = "x"
        while len(self.shapes) < 10:
            x = last if self.between(0, 4) else self.pick(list(self.shapes))
            if made := self.pick(moves)(x, self.shapes[x]):
                last = made
                self.shapes[last] = self.infer(last)
        self.outputs = sorted({last, self.pick(list(self.shapes)[1:])})

    def between(self, low, high):
        return int(self.random.integers(low, high + 1))

    def pick(self, choices):
        return choices[self.between(0, len(choices) - 1)]

    def axis(self, shape):
        return self.between(-len(shape), len(shape) - 1)

    def infer(self, name):
        output = onnx.shape_inference.infer_shapes(self.model(name), strict_mode=True).graph.output[0]
        return [dimension.dim_value for dimension in output.type.tensor_type.shape.dim]

    def window(self, shape):
        kernel = [self.between(1, min(3, extent)) for extent in shape[2:]]
        pads = [self.between(0, size - 1) for size in kernel * 2]
        return {"kernel_shape": kernel, "strides": [self.between(1, 2) for _ in kernel], "pads": pads}

    def move_conv(self, x, shape):
        if len(shape) in (3, 4):
            window, groups = self.window(shape), self.pick([1, 1, shape[1]])
            weights = self.weights(groups * self.between(1, 4), shape[1] // groups, *window["kernel_shape"])
            return self.Conv(
                x, weights, *[self.weights(len(weights))][: self.between(0, 1)], group=groups, **window
            )

    def move_conv_transpose(self, x, shape):
        if len(shape) in (3, 4) and min(shape[2:]) > 2:
            window = self.window(shape)
            return self.ConvTranspose(
                x, self.weights(shape[1], self.between(1, 4), *window["kernel_shape"]), **window
            )

    def move_pool(self, x, shape):
        if len(shape) in (3, 4):
            if self.between(0, 1):
                return self.MaxPool(x, **self.window(shape))
            return self.AveragePool(x, count_include_pad=self.between(0, 1), **self.window(shape))

    def move_batch_norm(self, x, shape):
        return len(shape) >= 2 and self.batch_norm(x, shape[1])

    def move_activation(self, x, shape):
        return self.pick([self.Relu, self.Tanh, self.Identity, self.HardSwish])(x)

    def move_constant(self, x, shape):
        kept = [self.pick([1, 1, extent]) for extent in shape[self.between(0, len(shape)) :]]
        operands = [x, self.weights(1, *kept)[0]][:: self.pick([1, -1])]
        return self.pick([self.Add, self.Mul, self.Sub])(*operands)

    def move_join(self, x, shape):
        def fits(other):
            return len(other) <= len(shape) and all(
                a in (1, b) for a, b in zip(other[::-1], shape[::-1], strict=False)
            )

        return self.Add(self.pick([name for name, other in self.shapes.items() if fits(other)]), x)

    def move_concat(self, x, shape):
        other = self.pick(
            [name for name, other in self.shapes.items() if other == shape] + [self.weights(*shape)]
        )
        return self.Concat(other, x, axis=self.axis(shape))

    def move_transpose(self, x, shape):
        return self.Transpose(x, perm=self.random.permutation(len(shape)).tolist())

    def move_reshape(self, x, shape):
        axis = self.between(0, len(shape) - 1)
        if len(shape) < 6 and self.between(0, 1):
            factor = self.pick([n for n in range(1, shape[axis] + 1) if shape[axis] % n == 0])
            return self.Reshape(x, [*shape[:axis], factor, -1, *shape[axis + 1 :]])
        return self.Reshape(x, [0] * axis + [-1] + shape[axis + 2 :])

    def move_squeeze(self, x, shape):
        if 1 in shape and len(shape) > 1:
            return self.Squeeze(x, [shape.index(1)])
        return len(shape) < 6 and self.Unsqueeze(x, [self.axis([*shape, 1])])

    def move_slice(self, x, shape):
        axis, step = self.axis(shape), self.pick([1, 2, -1])
        return self.Slice(x, [self.between(0, shape[axis] - 1)], [99 * step], [axis], [step])

    def move_gather(self, x, shape):
        return len(shape) > 1 and self.Gather(x, self.pick([-1, [0, -1, 0]]), axis=self.axis(shape))

    def move_pad(self, x, shape):
        axis, mode = self.axis(shape), self.pick(["constant", "edge", "reflect"])
        return self.Pad(x, [self.between(0, min(2, shape[axis] - 1)) for _ in "ab"], 0.5, [axis], mode=mode)

    def move_resize(self, x, shape):
        if len(shape) == 4:
            sizes = [*shape[:2], self.between(2, 12), self.between(2, 12)]
            sampling = self.pick(["half_pixel", "asymmetric", "align_corners"])
            mode = self.pick(["nearest", "linear"])
            return self.Resize(x, "", "", sizes, mode=mode, coordinate_transformation_mode=sampling)

    def move_reduce(self, x, shape):
        reduce = self.pick([self.ReduceMean, self.ReduceMax, self.ReduceSum])
        return reduce(x, [self.axis(shape)], keepdims=self.between(len(shape) == 1, 1))

    def move_softmax(self, x, shape):
        return self.Softmax(x, axis=self.axis(shape))

    def move_matmul(self, x, shape):
        return self.MatMul(x, self.weights(self.between(1, 5), shape[-1]).T)

    def move_gemm(self, x, shape):
        return self.Gemm(self.Flatten(x), self.weights(3, int(np.prod(shape[1:]))), self.weights(3), transB=1)

    def move_blocks(self, x, shape):
        if len(shape) == 4 and shape[1] % 4 == 0:
            return self.DepthToSpace(x, blocksize=2, mode=self.pick(["DCR", "CRD"]))
        return len(shape) == 4 and shape[2] % 2 == shape[3] % 2 == 0 and self.SpaceToDepth(x, blocksize=2)
