"""Writes small .tflite models, and runs any with LiteRT's reference kernels."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType


def pack(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def litert(content):
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    interpreter.allocate_tensors()
    return interpreter


def invoke(interpreter, inputs):
    for detail, array in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(detail["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


def random_array(random, shape, dtype):
    if np.issubdtype(dtype, np.floating):
        return random.uniform(-1, 1, shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def random_inputs(interpreter):
    random = np.random.default_rng(0)
    return [random_array(random, d["shape"], d["dtype"]) for d in interpreter.get_input_details()]


class Net:
    """A model whose activations have one type. Tensors are indices; quantization is drawn at random."""

    def __init__(self, dtype, seed=0):
        self.dtype = np.dtype(dtype)
        self.random = np.random.default_rng(seed)
        self.graph = schema.SubGraphT(tensors=[], inputs=[], operators=[])
        self.model = schema.ModelT(3, operatorCodes=[], subgraphs=[self.graph], buffers=[schema.BufferT()])

    def coding(self, reach=4.0):
        """A scale and zero point for values of about this size."""
        if self.dtype == np.float32:
            return None
        scale = reach * self.random.uniform(0.7, 1.3) / 2 ** (8 * self.dtype.itemsize - 1)
        zero = 0 if self.dtype == np.int16 else int(self.random.integers(-20, 20))
        return [scale], [zero + 128 * (self.dtype == np.uint8)]

    def coding_of(self, tensor):
        quantization = self.graph.tensors[tensor].quantization
        return quantization and (quantization.scale, quantization.zeroPoint)

    def tensor(self, shape, dtype, coding, axis=0, buffer=0):
        index = len(self.graph.tensors)
        code = getattr(schema.TensorType, np.dtype(dtype).name.upper())
        tensor = schema.TensorT(list(shape), code, buffer, f"tensor{index}")
        if coding:
            tensor.quantization = schema.QuantizationParametersT(
                scale=coding[0], zeroPoint=coding[1], quantizedDimension=axis
            )
        self.graph.tensors.append(tensor)
        return index

    def input(self, shape, coding=None):
        self.graph.inputs.append(self.tensor(shape, self.dtype, coding or self.coding()))
        return self.graph.inputs[-1]

    def constant(self, array, coding=None, axis=0):
        self.model.buffers.append(schema.BufferT(np.frombuffer(array.tobytes(), np.uint8)))
        return self.tensor(array.shape, array.dtype, coding, axis, len(self.model.buffers) - 1)

    def integers(self, *values):
        return self.constant(np.array(values, np.int32))

    def weights(self, x, shape, axis=0):
        """Weights and a bias for the input x, with the output's channels on `axis`."""
        count = shape[axis]
        size = 1.5 / np.sqrt(np.prod(shape) / count)
        weights, bias = self.random.uniform(-1, 1, shape), self.random.uniform(-1, 1, count)
        if self.dtype == np.float32:
            return [self.constant(values.astype(np.float32)) for values in (weights * size, bias)]
        unsigned = self.dtype == np.uint8
        scales = self.random.uniform(0.7, 1.3, 1 if unsigned else count) * size / 127
        zeros = [0] * len(scales)
        stored = (weights * 120 + 125).astype(np.uint8) if unsigned else (weights * 127).astype(np.int8)
        units = scales * self.coding_of(x)[0][0]
        sums = (bias / units).astype(np.int64 if self.dtype == np.int16 else np.int32)
        return [
            self.constant(stored, (list(scales), [125] if unsigned else zeros), axis),
            self.constant(sums, (list(units), zeros)),
        ]

    def apply(self, name, inputs, shape, options=None, coding=None, dtype=None, **fields):
        """Adds an operator. `options` names its table, which `fields` fill in."""
        code = getattr(schema.BuiltinOperator, name)
        self.model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), builtinCode=code))
        output = self.tensor(shape, dtype or self.dtype, coding if dtype else coding or self.coding())
        operator = schema.OperatorT(len(self.model.operatorCodes) - 1, inputs, [output])
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = getattr(schema, f"{options}OptionsT")(**fields)
        self.graph.operators.append(operator)
        return output

    def convolve(self, x, kernel, channels=None, stride=1, dilation=1, **fields):
        """A convolution with SAME padding. Without `channels`, a depthwise one."""
        batch, height, width, depth = self.graph.tensors[x].shape
        fields.update(strideH=stride, strideW=stride, dilationHFactor=dilation, dilationWFactor=dilation)
        count = channels or depth * fields.setdefault("depthMultiplier", 1)
        shape = [batch, -(-height // stride), -(-width // stride), count]
        if channels:
            weights = self.weights(x, [count, kernel, kernel, depth])
            return self.apply("CONV_2D", [x, *weights], shape, "Conv2D", **fields)
        weights = self.weights(x, [1, kernel, kernel, count], axis=3)
        return self.apply("DEPTHWISE_CONV_2D", [x, *weights], shape, "DepthwiseConv2D", **fields)

    def finish(self, output):
        self.graph.outputs = [output]
        return pack(self.model)


def small_network(dtype=np.int8):
    """An inverted residual block and a classifier, on a 36x60 image."""
    net = Net(dtype)
    x = net.convolve(net.input([1, 36, 60, 3]), 3, 8, stride=2)
    y = net.convolve(net.convolve(net.convolve(x, 1, 48), 3), 1, 8)
    x = net.convolve(net.apply("ADD", [x, y], [1, 18, 30, 8], "Add"), 3, 16, stride=3)
    return net.finish(
        net.apply("FULLY_CONNECTED", [x, *net.weights(x, [10, 960])], [1, 10], "FullyConnected")
    )
