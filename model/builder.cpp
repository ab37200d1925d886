#include "sluice/builder.h"

#include <utility>

#include "sluice/error.h"

namespace sluice {
namespace {

/// The types of the weights and of the bias that go with an input.
std::pair<DataType, DataType> parameter_types(DataType input) {
  if (input == DataType::int8 || input == DataType::uint8) return {input, DataType::int32};
  if (input == DataType::int16) return {DataType::int8, DataType::int64};
  return {input, input};
}

}  // namespace

Builder::Builder(std::string name) { graph_.name = std::move(name); }

TensorId Builder::input(std::string name, const Shape& shape, DataType type, Quantization quantization) {
  return graph_.inputs.emplace_back(declare(
      {.name = std::move(name), .shape = shape, .type = type, .quantization = std::move(quantization)}));
}

TensorId Builder::constant(const Shape& shape, DataType type, Quantization quantization, Contents contents) {
  return declare({.name = "constant_" + std::to_string(graph_.tensors.size()),
                  .shape = shape,
                  .type = type,
                  .role = Role::constant,
                  .quantization = std::move(quantization),
                  .contents = std::move(contents)});
}

TensorId Builder::declare(Tensor tensor) {
  graph_.tensors.push_back(std::move(tensor));
  return static_cast<TensorId>(graph_.tensors.size()) - 1;
}

Builder& Builder::named(std::string name) {
  next_name_ = std::move(name);
  return *this;
}

TensorId Builder::apply(Operator op, std::vector<TensorId> inputs, Result result) {
  return apply_many(std::move(op), std::move(inputs), {std::move(result)})[0];
}

std::vector<TensorId> Builder::apply_many(Operator op, std::vector<TensorId> inputs,
                                          std::vector<Result> results) {
  Part part{.name = std::exchange(next_name_, {}), .op = std::move(op), .inputs = std::move(inputs)};
  if (part.name.empty() && !results.empty()) part.name = results[0].name;
  if (part.name.empty()) {
    part.name = part.op.name.empty() ? to_string(part.op.kind) : part.op.name;
    part.name += "_" + std::to_string(graph_.parts.size());
  }
  std::optional<Shape> inferred;
  try {
    inferred = infer_shape(graph_, part.op, part.inputs);
  } catch (const InputError& error) {
    throw InputError("part '", part.name, "': ", error.what());
  }
  for (Result& result : results) {
    if (!result.shape && !inferred) throw InputError("part '", part.name, "': its output needs a shape");
    Tensor made{.name = std::move(result.name), .shape = result.shape ? *result.shape : *inferred};
    if (made.name.empty()) {
      made.name = results.size() == 1 ? part.name : part.name + ":" + std::to_string(part.outputs.size());
    }
    const Tensor* first = part.inputs.empty() ? nullptr : &graph_.tensors[part.inputs[0]];
    const DataType usual = part.op.kind == Op::arg_max ? DataType::int32 : first ? first->type : made.type;
    made.type = result.type.value_or(usual);
    if (result.quantization) {
      made.quantization = std::move(*result.quantization);
    } else if (first && first->type == made.type) {
      made.quantization = first->quantization;
    }
    part.outputs.push_back(declare(std::move(made)));
  }
  describe(graph_, part);
  return graph_.parts.emplace_back(std::move(part)).outputs;
}

TensorId Builder::conv2d(TensorId image, const Convolution& convolution) {
  const std::int64_t depth = image_shape(image)[3];
  const std::int64_t channels = convolution.channels == 0 ? depth : convolution.channels;
  const auto [height, width] = convolution.window.kernel;
  return weighted({.kind = Op::conv2d,
                   .window = padded(image, convolution.window, convolution.padding),
                   .groups = convolution.groups,
                   .activation = convolution.activation},
                  image, {channels, height, width, depth / std::max<std::int64_t>(convolution.groups, 1)},
                  channels, convolution.bias);
}

TensorId Builder::depthwise_conv2d(TensorId image, const Convolution& convolution) {
  const std::int64_t channels = convolution.channels == 0 ? image_shape(image)[3] : convolution.channels;
  const auto [height, width] = convolution.window.kernel;
  return weighted({.kind = Op::depthwise_conv2d,
                   .window = padded(image, convolution.window, convolution.padding),
                   .activation = convolution.activation},
                  image, {1, height, width, channels}, channels, convolution.bias);
}

TensorId Builder::transposed_conv2d(TensorId image, const Convolution& convolution) {
  const std::int64_t depth = image_shape(image)[3];
  const std::int64_t channels = convolution.channels == 0 ? depth : convolution.channels;
  const Window window =
      convolution.padding == Padding::same ? same_transposed_padding(convolution.window) : convolution.window;
  return weighted({.kind = Op::transposed_conv2d,
                   .window = window,
                   .groups = convolution.groups,
                   .activation = convolution.activation},
                  image, {channels, window.kernel[0], window.kernel[1], depth}, channels, convolution.bias);
}

TensorId Builder::fully_connected(TensorId rows, std::int64_t channels, Activation activation) {
  const std::int64_t depth = shape(rows)[axis_of(rows, -1)];
  return weighted({.kind = Op::fully_connected, .activation = activation}, rows, {channels, depth}, channels,
                  true);
}

TensorId Builder::batch_matmul(TensorId left, TensorId right) {
  return apply({.kind = Op::batch_matmul}, {left, right});
}

TensorId Builder::average_pool(TensorId image, const Window& window, Padding padding) {
  return apply({.kind = Op::average_pool, .window = padded(image, window, padding)}, {image});
}

TensorId Builder::max_pool(TensorId image, const Window& window, Padding padding) {
  return apply({.kind = Op::max_pool, .window = padded(image, window, padding)}, {image});
}

TensorId Builder::elementwise(Op kind, std::vector<TensorId> inputs, Activation activation) {
  return apply({.kind = kind, .activation = activation}, std::move(inputs));
}

TensorId Builder::add(TensorId left, TensorId right, Activation activation) {
  return elementwise(Op::add, {left, right}, activation);
}

TensorId Builder::mul(TensorId left, TensorId right, Activation activation) {
  return elementwise(Op::mul, {left, right}, activation);
}

TensorId Builder::clamp(TensorId input, Activation activation) {
  return elementwise(Op::clamp, {input}, activation);
}

TensorId Builder::reduce(Op kind, TensorId input, const PerAxis<int>& axes, bool keep_axes) {
  Operator op{.kind = kind};
  for (const int axis : axes) op.axes.push_back(axis_of(input, axis));
  const Shape from = shape(input);
  Shape to;
  for (int axis = 0; axis < from.size(); ++axis) {
    const bool reduced = std::count(op.axes.begin(), op.axes.end(), axis) > 0;
    if (keep_axes || !reduced) to.push_back(reduced ? 1 : from[axis]);
  }
  return apply(std::move(op), {input}, {to});
}

TensorId Builder::mean(TensorId input, const PerAxis<int>& axes, bool keep_axes) {
  return reduce(Op::mean, input, axes, keep_axes);
}

TensorId Builder::softmax(TensorId input, int axis) {
  return apply({.kind = Op::softmax, .axes = {axis_of(input, axis)}, .alpha = 1}, {input});
}

TensorId Builder::resize(Op kind, TensorId image, std::int64_t height, std::int64_t width,
                         Sampling sampling) {
  const Shape from = image_shape(image);
  return apply({.kind = kind, .sampling = sampling}, {image}, {Shape{from[0], height, width, from[3]}});
}

TensorId Builder::pad(TensorId input, const Shape& before, const Shape& after) {
  Shape to = shape(input);
  if (before.size() != to.size() || after.size() != to.size()) {
    throw InputError("'", tensor(input).name, "' needs padding for each of its ", to.size(), " axes");
  }
  for (int axis = 0; axis < to.size(); ++axis) {
    if (__builtin_add_overflow(to[axis], before[axis], &to[axis]) ||
        __builtin_add_overflow(to[axis], after[axis], &to[axis])) {
      throw InputError("the padding of '", tensor(input).name, "' overflows");
    }
  }
  return apply({.kind = Op::pad, .begin = before}, {input}, {to});
}

TensorId Builder::concat(std::vector<TensorId> inputs, int axis) {
  if (!inputs.empty()) axis = axis_of(inputs[0], axis);
  return apply({.kind = Op::concat, .axes = {axis}}, std::move(inputs));
}

std::vector<TensorId> Builder::split(TensorId input, int axis, const std::vector<std::int64_t>& sizes) {
  axis = axis_of(input, axis);
  std::vector<Result> results(sizes.size(), {shape(input)});
  for (int i = 0; i < sizes.size(); ++i) (*results[i].shape)[axis] = sizes[i];
  return apply_many({.kind = Op::split, .axes = {axis}}, {input}, std::move(results));
}

TensorId Builder::slice(TensorId input, const Shape& begin, const Shape& shape, Shape step) {
  if (step.empty()) step.assign(begin.size(), 1);
  return apply({.kind = Op::slice, .begin = begin, .step = step}, {input}, {shape});
}

TensorId Builder::reshape(TensorId input, const Shape& shape) {
  return apply({.kind = Op::reshape}, {input}, {shape});
}

TensorId Builder::transpose(TensorId input, const PerAxis<int>& order) {
  Operator op{.kind = Op::transpose};
  for (const int axis : order) op.axes.push_back(axis_of(input, axis));
  return apply(std::move(op), {input});
}

TensorId Builder::gather(TensorId table, TensorId indices, int axis) {
  return apply({.kind = Op::gather, .axes = {axis_of(table, axis)}}, {table, indices});
}

TensorId Builder::custom(std::string operation, std::vector<TensorId> inputs, const Shape& shape,
                         std::vector<Propagator> propagators) {
  const TensorId output = opaque(std::move(operation), std::move(inputs), {shape})[0];
  last_part().propagators = std::move(propagators);
  return output;
}

std::vector<TensorId> Builder::opaque(std::string operation, std::vector<TensorId> inputs,
                                      const std::vector<Shape>& shapes) {
  std::vector<Result> results;
  for (const Shape& shape : shapes) results.push_back({shape});
  return apply_many({.name = std::move(operation)}, std::move(inputs), std::move(results));
}

Tensor& Builder::tensor(TensorId id) {
  shape(id);
  return graph_.tensors[id];
}

Shape Builder::shape(TensorId id) const {
  if (id < 0 || id >= graph_.tensors.size()) throw InputError("there is no tensor ", id);
  return graph_.tensors[id].shape;
}

Graph Builder::finish(std::vector<TensorId> outputs) {
  graph_.outputs = std::move(outputs);
  validate(graph_);
  return std::exchange(graph_, {});
}

TensorId Builder::weighted(Operator op, TensorId input, const Shape& weights, std::int64_t channels,
                           bool bias) {
  const auto [weight_type, bias_type] = parameter_types(tensor(input).type);
  std::vector<TensorId> inputs{input, constant(weights, weight_type)};
  if (bias) inputs.push_back(constant({channels}, bias_type));
  const TensorId output = apply(std::move(op), inputs);
  tensor(inputs[1]).name = last_part().name + "/weights";
  if (bias) tensor(inputs[2]).name = last_part().name + "/bias";
  return output;
}

Window Builder::padded(TensorId image, const Window& window, Padding padding) const {
  return padding == Padding::same ? same_padding(window, image_shape(image)) : window;
}

Shape Builder::image_shape(TensorId image) const {
  Shape extents = shape(image);
  if (extents.size() != 4) {
    throw InputError("'", graph_.tensors[image].name, "' is ", to_string(extents), ", not an NHWC image");
  }
  return extents;
}

int Builder::axis_of(TensorId tensor, int axis) const {
  const int rank = static_cast<int>(shape(tensor).size());
  if (axis < -rank || axis >= rank)
    throw InputError("'", graph_.tensors[tensor].name, "' has no axis ", axis);
  return axis < 0 ? axis + rank : axis;
}

}  // namespace sluice
