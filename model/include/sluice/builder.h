#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sluice/describe.h"

namespace sluice {

enum class Padding {
  same,   ///< As TensorFlow pads: the output is the input over the stride, rounded up.
  given,  ///< Window::padding, which is none unless it is set.
};

struct Convolution {
  std::int64_t channels = 0;  ///< Of the output; 0 for as many as the input has.
  Window window;
  Padding padding = Padding::same;
  std::int64_t groups = 1;
  Activation activation;
  bool bias = true;
};

inline constexpr Activation relu{.low = 0};
inline constexpr Activation relu6{.low = 0, .high = 6};

/// A tensor that an operator is to make.
struct Result {
  std::optional<Shape> shape;    ///< Inferred if left out; see infer_shape.
  std::string name;              ///< Made up if left out. The part is called after its first result.
  std::optional<DataType> type;  ///< The first input's if left out.
  std::optional<Quantization> quantization;  ///< The first input's if left out and the types are equal.
};

/// Builds a graph operator by operator. Images are NHWC, and negative axes count from the last. Each
/// method throws InputError, naming the part, if its arguments do not suit.
///
///     Builder net;
///     TensorId x = net.input("image", {1, 96, 96, 3});
///     x = net.conv2d(x, {.channels = 16, .window = {.kernel = {3, 3}, .stride = {2, 2}}});
///     Graph graph = net.finish({net.mean(x, {1, 2})});
class Builder {
 public:
  explicit Builder(std::string name = {});

  TensorId input(std::string name, const Shape& shape, DataType type = DataType::int8,
                 Quantization quantization = {});
  TensorId constant(const Shape& shape, DataType type = DataType::int8, Quantization quantization = {},
                    Contents contents = {});
  /// Any other tensor, such as state.
  TensorId declare(Tensor tensor);

  /// Names the next part, and so its weights, its errors and a result that has no name of its own.
  Builder& named(std::string name);

  /// Any operator of operator.h, on tensors that exist. The named methods below all come here.
  TensorId apply(Operator op, std::vector<TensorId> inputs, Result result = {});
  std::vector<TensorId> apply_many(Operator op, std::vector<TensorId> inputs, std::vector<Result> results);

  // These declare their weights and bias, without contents.
  TensorId conv2d(TensorId image, const Convolution& convolution);
  TensorId depthwise_conv2d(TensorId image, const Convolution& convolution);
  /// With Padding::same, the output is the input times the stride.
  TensorId transposed_conv2d(TensorId image, const Convolution& convolution);
  /// Over the last axis.
  TensorId fully_connected(TensorId rows, std::int64_t channels, Activation activation = {});

  TensorId batch_matmul(TensorId left, TensorId right);
  TensorId average_pool(TensorId image, const Window& window, Padding padding = Padding::given);
  TensorId max_pool(TensorId image, const Window& window, Padding padding = Padding::given);

  TensorId elementwise(Op kind, std::vector<TensorId> inputs, Activation activation = {});
  TensorId add(TensorId left, TensorId right, Activation activation = {});
  TensorId mul(TensorId left, TensorId right, Activation activation = {});
  TensorId clamp(TensorId input, Activation activation);

  /// `kind` is mean, sum, reduce_max or arg_max.
  TensorId reduce(Op kind, TensorId input, const PerAxis<int>& axes, bool keep_axes = true);
  TensorId mean(TensorId input, const PerAxis<int>& axes, bool keep_axes = true);
  TensorId softmax(TensorId input, int axis = -1);

  /// `kind` is resize_nearest or resize_bilinear.
  TensorId resize(Op kind, TensorId image, std::int64_t height, std::int64_t width,
                  Sampling sampling = Sampling::asymmetric);
  TensorId pad(TensorId input, const Shape& before, const Shape& after);
  TensorId concat(std::vector<TensorId> inputs, int axis);
  std::vector<TensorId> split(TensorId input, int axis, const std::vector<std::int64_t>& sizes);
  /// Reads `shape` positions from `begin` on, `step` apart (by default 1).
  TensorId slice(TensorId input, const Shape& begin, const Shape& shape, Shape step = {});
  TensorId reshape(TensorId input, const Shape& shape);
  TensorId transpose(TensorId input, const PerAxis<int>& order);
  TensorId gather(TensorId table, TensorId indices, int axis = 0);

  /// An operation that Sluice does not know, striped by one hand-made propagator per input.
  TensorId custom(std::string operation, std::vector<TensorId> inputs, const Shape& shape,
                  std::vector<Propagator> propagators);
  /// An operation that Sluice does not know, which runs whole.
  std::vector<TensorId> opaque(std::string operation, std::vector<TensorId> inputs,
                               const std::vector<Shape>& shapes);

  // For what the methods leave out: names, homes, contents, scratch. References last until the next call.
  Tensor& tensor(TensorId id);
  Part& last_part() { return graph_.parts.back(); }
  Shape shape(TensorId id) const;
  const Graph& graph() const { return graph_; }

  /// Validates the graph and hands it over, leaving the builder empty.
  Graph finish(std::vector<TensorId> outputs);

 private:
  TensorId weighted(Operator op, TensorId input, const Shape& weights, std::int64_t channels, bool bias);
  Window padded(TensorId image, const Window& window, Padding padding) const;
  Shape image_shape(TensorId image) const;
  int axis_of(TensorId tensor, int axis) const;

  Graph graph_;
  std::string next_name_;
};

}  // namespace sluice
