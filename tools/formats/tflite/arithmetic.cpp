// Translates the operators that compute.

#include "sluice/builder.h"
#include "sluice/describe.h"
#include "tools/formats/tflite/call.h"

namespace sluice::tflite {
namespace {

using enum BuiltinOperator;

template <class Table>
const Table& required(const Table* options) {
  if (options == nullptr) throw InputError("its options are missing");
  return *options;
}

/// An activation that is not a clamp leaves the operator opaque.
Translation with_activation(Translation translation, Activation activation) {
  if (activation == Activation::RELU) {
    translation.op.activation = relu;
  } else if (activation == Activation::RELU6) {
    translation.op.activation = relu6;
  } else if (activation == Activation::RELU_N1_TO_1) {
    translation.op.activation = {-1, 1};
  } else if (activation != Activation::NONE && translation.op.kind != Op::opaque) {
    translation.like = std::exchange(translation.op.kind, Op::opaque);
  }
  return translation;
}

template <class Table>
Window window_of(const Table& options, std::int64_t height, std::int64_t width, const Shape& image) {
  Window window{.kernel = {height, width}, .stride = {options.stride_h(), options.stride_w()}};
  if constexpr (requires { options.dilation_h(); })
    window.dilation = {options.dilation_h(), options.dilation_w()};
  return options.padding() == Padding::SAME ? same_padding(window, image) : window;
}

std::vector<TensorId> with_bias(const Call& call, int image, int weights, int bias) {
  std::vector<TensorId> inputs{call.id(image), call.id(weights)};
  if (call.has(bias) && volume(call.shape(bias)) > 0) inputs.push_back(call.id(bias));
  return inputs;
}

const Shape& image_axes(const Call& call, int input) {
  if (call.rank(input) != 4) {
    throw InputError("its input '", call.tensor(input).name, "' has ", call.rank(input), " axes, not 4");
  }
  return call.shape(input);
}

template <class Table>
Translation convolution(const Call& call, Op kind, const Table& options) {
  const Shape& image = image_axes(call, 0);
  const Shape& weights = image_axes(call, 1);
  Translation result{{.kind = kind, .window = window_of(options, weights[1], weights[2], image)},
                     with_bias(call, 0, 1, 2)};
  if (kind == Op::conv2d && weights[3] > 0)
    result.op.groups = std::max<std::int64_t>(image[3] / weights[3], 1);
  return with_activation(result, options.activation());
}

Translated transposed_convolution(const Call& call) {
  const TransposeConvOptions& options = required(call.source.options_as_TransposeConvOptions());
  const std::optional<Integers> size = call.integers(0, 4);
  if (!size) return std::nullopt;
  const Shape& weights = image_axes(call, 1);
  const Window forward = window_of(options, weights[1], weights[2], to_shape(*size));
  const Window window = padded_to_fit(forward, image_axes(call, 2), (*size)[1], (*size)[2]);
  return with_activation({{.kind = Op::transposed_conv2d, .window = window}, with_bias(call, 2, 1, 3)},
                         options.activation());
}

/// The volume is NDHWC, and the weights are [KD, KH, KW, I, O].
Translated convolution_3d(const Call& call) {
  const Conv3DOptions& options = required(call.source.options_as_Conv3DOptions());
  if (call.rank(0) != 5 || call.rank(1) != 5) return std::nullopt;
  const std::int64_t strides[] = {options.stride_d(), options.stride_h(), options.stride_w()};
  const std::int64_t dilations[] = {options.dilation_d(), options.dilation_h(), options.dilation_w()};
  Shape shape = call.shape(0);
  shape[4] = call.shape(1)[4];
  Propagator image(5);
  image[0] = {0};
  for (int i = 0; i < 3; ++i) {
    Window window =
        same_padding({{call.shape(1)[i], 1}, {strides[i], 1}, {dilations[i], 1}}, {1, shape[i + 1], 1, 1});
    if (options.padding() != Padding::SAME) window.padding = {};
    const AxisMap map = AxisMap::window(i + 1, window.kernel[0], strides[i], dilations[i], window.padding[0]);
    shape[i + 1] = steps_between(map.last, shape[i + 1] + window.padding[2], strides[i]);
    image[i + 1] = map;
  }
  Translation result{
      .inputs = with_bias(call, 0, 1, 2), .shapes = {shape}, .propagators = {image, {{}, {}, {}, {}, {4}}}};
  if (result.inputs.size() > 2) result.propagators.emplace_back(call.rank(2));
  return result;
}

Translation pool(const Call& call, Op kind) {
  const Pool2DOptions& options = required(call.source.options_as_Pool2DOptions());
  const Window window = window_of(options, options.filter_h(), options.filter_w(), call.shape(0));
  return with_activation(
      {.op = {.kind = kind, .window = window}, .inputs = {call.id(0)}, .like = Op::max_pool},
      options.activation());
}

Translated fully_connected(const Call& call) {
  const FullyConnectedOptions* options = call.source.options_as_FullyConnectedOptions();
  if (options != nullptr && options->weights_format() != 0) return std::nullopt;
  Translation result{{.kind = Op::fully_connected}, with_bias(call, 0, 1, 2)};
  Shape shape = *infer_shape(call.graph, result.op, result.inputs);
  if (options == nullptr || !options->keep_num_dims()) {
    shape = {volume({shape.begin(), shape.end() - 1}), shape.back()};
  }
  result.shapes = {shape};
  return with_activation(result, options == nullptr ? Activation::NONE : options->activation());
}

Translation batch_matmul(const Call& call) {
  Translation result{{.kind = Op::batch_matmul}, {call.id(0), call.id(1)}};
  const BatchMatMulOptions* options = call.source.options_as_BatchMatMulOptions();
  if (options != nullptr && options->adj_x()) result.op.axes.push_back(0);
  if (options != nullptr && options->adj_y()) result.op.axes.push_back(1);
  return result;
}

Translation binary(const Call& call, Op kind) { return {{.kind = kind}, {call.id(0), call.id(1)}}; }

template <class Table>
Translation binary(const Call& call, Op kind, const Table* options) {
  return with_activation(binary(call, kind), options == nullptr ? Activation::NONE : options->activation());
}

Translation unary(const Call& call, const sluice::Operator& op) { return {op, {call.id(0)}}; }

Translation any_elementwise(const Call& call) {
  Translation result{.shapes = {call.shape(0)}, .elementwise = true};
  for (int i = 0; i < call.inputs.size(); ++i) {
    result.inputs.push_back(call.id(i));
    result.shapes[0] = broadcast(result.shapes[0], call.shape(i));
  }
  return result;
}

Translation over_last_axis(const Call& call, Op kind) {
  Translation result = unary(call, {.kind = kind, .axes = {axis_within(-1, call.rank(0))}});
  if (kind == Op::softmax) result.op.alpha = required(call.source.options_as_SoftmaxOptions()).beta();
  result.like = Op::softmax;
  return result;
}

Translated running_sum(const Call& call) {
  const std::optional<Integers> axis = call.integers(1, 1);
  if (!axis) return std::nullopt;
  return Translation{
      .op = {.axes = {axis_within((*axis)[0], call.rank(0))}}, .inputs = {call.id(0)}, .like = Op::softmax};
}

/// The recurrent layers run whole, with the scratch that TensorFlow Lite Micro's kernels ask for.
Translated sequence_lstm(const Call& call) {
  constexpr int output_state = 18;
  constexpr int cell_state = 19;
  constexpr int gates = 4;
  if (!call.has(output_state) || !call.has(cell_state) || call.rank(0) != 3 || call.rank(output_state) != 2) {
    return std::nullopt;
  }
  const sluice::Tensor& cell = call.tensor(cell_state);
  return Translation{.inputs = call.given_inputs(),
                     .shapes = {Shape{call.shape(0)[0], call.shape(0)[1], call.shape(output_state)[1]}},
                     .scratch = gates * plain_bytes(cell)};
}

Translated svdf(const Call& call) {
  const Shape& output = call.graph.tensors[call.outputs[0]].shape;
  if (call.rank(0) != 2 || call.rank(1) != 2 || output.size() != 2) return std::nullopt;
  const Shape shape{call.shape(0)[0], output[1]};
  return Translation{.inputs = call.given_inputs(),
                     .shapes = {shape},
                     .scratch = volume({shape[0], call.shape(1)[0] + shape[1], sizeof(std::int32_t)})};
}

Translated reduction(const Call& call, Op kind) {
  const std::optional<Integers> axes = call.integers(1);
  if (!axes) return std::nullopt;
  PerAxis<bool> reduced(call.rank(0), false);
  for (const std::int64_t axis : *axes) reduced[axis_within(axis, call.rank(0))] = true;
  const ReducerOptions* options = call.source.options_as_ReducerOptions();
  Translation result{.op = {.kind = kind}, .inputs = {call.id(0)}, .like = Op::arg_max};
  result.shapes.assign(1, {});
  for (int axis = 0; axis < call.rank(0); ++axis) {
    if (reduced[axis]) result.op.axes.push_back(axis);
    if (!reduced[axis] || (options != nullptr && options->keep_dims())) {
      result.shapes[0].push_back(reduced[axis] ? 1 : call.shape(0)[axis]);
    }
  }
  return result;
}

template <class Table>
Translated resize(const Call& call, Op kind, const Table* options) {
  const std::optional<Integers> size = call.integers(1, 2);
  const bool corners = options != nullptr && options->align_corners();
  const bool centres = options != nullptr && options->half_pixel_centers();
  if (!size || (corners && centres)) return std::nullopt;
  const Shape& image = image_axes(call, 0);
  Translation result = unary(call, {.kind = kind});
  if (corners || centres) result.op.sampling = corners ? Sampling::align_corners : Sampling::half_pixel;
  result.shapes = {Shape{image[0], (*size)[0], (*size)[1], image[3]}};
  return result;
}

struct Plain {
  BuiltinOperator code;
  Op kind;
  sluice::Activation activation;
};

/// The operators of one input that have no options.
constexpr Plain plain_operators[] = {{RELU, Op::clamp, relu},
                                     {RELU6, Op::clamp, relu6},
                                     {RELU_N1_TO_1, Op::clamp, {-1, 1}},
                                     {RELU_0_TO_1, Op::clamp, {0, 1}},
                                     {QUANTIZE, Op::convert},
                                     {DEQUANTIZE, Op::convert},
                                     {CAST, Op::convert},
                                     {DENSIFY, Op::convert},
                                     {HARD_SWISH, Op::hard_swish},
                                     {LOGISTIC, Op::logistic},
                                     {TANH, Op::tanh},
                                     {EXP, Op::exp},
                                     {LOG, Op::log},
                                     {SQRT, Op::sqrt},
                                     {RSQRT, Op::rsqrt},
                                     {NEG, Op::neg},
                                     {ABS, Op::abs}};

/// The elementwise operators whose arithmetic Sluice lacks.
constexpr BuiltinOperator other_elementwise[] = {
    ADD_N,      ATAN2,       BITWISE_XOR, CEIL,        COMPLEX_ABS, COS,           EQUAL,
    FAKE_QUANT, FLOOR,       FLOOR_DIV,   FLOOR_MOD,   GREATER,     GREATER_EQUAL, IMAG,
    LESS,       LESS_EQUAL,  LOGICAL_AND, LOGICAL_NOT, LOGICAL_OR,  NOT_EQUAL,     POW,
    REAL,       RIGHT_SHIFT, ROUND,       SELECT_V2,   SIGN,        SIN,           ZEROS_LIKE};

Translated translate_elementwise(const Call& call) {
  for (const Plain& plain : plain_operators) {
    if (plain.code == call.code) return unary(call, {.kind = plain.kind, .activation = plain.activation});
  }
  if (std::count(std::begin(other_elementwise), std::end(other_elementwise), call.code) > 0) {
    return any_elementwise(call);
  }
  switch (call.code) {
    case ADD:
      return binary(call, Op::add, call.source.options_as_AddOptions());
    case SUB:
      return binary(call, Op::sub, call.source.options_as_SubOptions());
    case MUL:
      return binary(call, Op::mul, call.source.options_as_MulOptions());
    case DIV:
      return binary(call, Op::div, call.source.options_as_DivOptions());
    case MINIMUM:
      return binary(call, Op::minimum);
    case MAXIMUM:
      return binary(call, Op::maximum);
    case SQUARED_DIFFERENCE:
      return binary(call, Op::squared_difference);
    case PRELU:
      return binary(call, Op::prelu);
    case SQUARE:
      return Translation{{.kind = Op::mul}, {call.id(0), call.id(0)}};
    case LEAKY_RELU:
      return unary(call, {.kind = Op::leaky_relu,
                          .alpha = required(call.source.options_as_LeakyReluOptions()).alpha()});
    case ELU:
      return unary(call, {.kind = Op::elu, .alpha = 1});
    case GELU: {
      const GeluOptions* options = call.source.options_as_GeluOptions();
      return unary(call,
                   {.kind = Op::gelu, .alpha = options != nullptr && options->approximate() ? 1.0F : 0});
    }
    case SELECT:  // A shorter condition picks along the first axis, which is not broadcasting.
      return call.rank(0) == call.rank(1) ? Translated(any_elementwise(call)) : std::nullopt;
    default:
      return translate_movement(call);
  }
}

}  // namespace

Translated translate(const Call& call, std::string_view name) {
  if (call.outputs.empty()) return std::nullopt;
  switch (call.code) {
    case CUSTOM:
      return translate_custom(call, name);
    case CONV_2D:
      return convolution(call, Op::conv2d, required(call.source.options_as_Conv2DOptions()));
    case DEPTHWISE_CONV_2D:
      return convolution(call, Op::depthwise_conv2d,
                         required(call.source.options_as_DepthwiseConv2DOptions()));
    case TRANSPOSE_CONV:
      return transposed_convolution(call);
    case CONV_3D:
      return convolution_3d(call);
    case AVERAGE_POOL_2D:
      return pool(call, Op::average_pool);
    case MAX_POOL_2D:
      return pool(call, Op::max_pool);
    case L2_POOL_2D:
      return pool(call, Op::opaque);
    case FULLY_CONNECTED:
      return fully_connected(call);
    case BATCH_MATMUL:
      return batch_matmul(call);
    case SOFTMAX:
      return over_last_axis(call, Op::softmax);
    case LOG_SOFTMAX:
    case L2_NORMALIZATION:
    case LOCAL_RESPONSE_NORMALIZATION:
      return over_last_axis(call, Op::opaque);
    case CUMSUM:
      return running_sum(call);
    case UNIDIRECTIONAL_SEQUENCE_LSTM:
      return sequence_lstm(call);
    case SVDF:
      return svdf(call);
    case MEAN:
      return reduction(call, Op::mean);
    case SUM:
      return reduction(call, Op::sum);
    case REDUCE_MAX:
      return reduction(call, Op::reduce_max);
    case ARG_MAX:
      return reduction(call, Op::arg_max);
    case ARG_MIN:
    case REDUCE_MIN:
    case REDUCE_PROD:
    case REDUCE_ANY:
    case REDUCE_ALL:
      return reduction(call, Op::opaque);
    case RESIZE_BILINEAR:
      return resize(call, Op::resize_bilinear, call.source.options_as_ResizeBilinearOptions());
    case RESIZE_NEAREST_NEIGHBOR:
      return resize(call, Op::resize_nearest, call.source.options_as_ResizeNearestNeighborOptions());
    default:
      return translate_elementwise(call);
  }
}

}  // namespace sluice::tflite
