#pragma once

#include <array>
#include <limits>
#include <string>
#include <string_view>

#include "sluice/shape.h"

namespace sluice {

/// What a part computes. The search reads only propagators; this is for cost models and executors.
/// Images are NHWC. A bias is optional and comes last.
enum class Op {
  opaque,             ///< Anything else; see Operator::name.
  conv2d,             ///< Inputs: image, weights [O, KH, KW, I / groups], bias [O].
  depthwise_conv2d,   ///< Inputs: image, weights [1, KH, KW, O], bias [O].
  transposed_conv2d,  ///< Inputs: image, weights [O, KH, KW, I], bias [O].
  fully_connected,    ///< Inputs: rows of I elements, in any shape; weights [O, I]; bias [O].
  batch_matmul,
  average_pool,
  max_pool,
  // Elementwise, with NumPy's broadcasting.
  add,
  sub,
  mul,
  div,
  minimum,
  maximum,
  squared_difference,
  prelu,
  // Elementwise, of one input.
  clamp,    ///< Only the fused limits: every kind of ReLU.
  convert,  ///< Quantize, dequantize, requantize or cast, as the two tensors say.
  leaky_relu,
  hard_swish,
  logistic,
  tanh,
  exp,
  sqrt,
  rsqrt,
  neg,
  abs,
  log,
  erf,
  softplus,
  power,         ///< x to the power of alpha.
  elu,           ///< x above 0, else alpha * (exp(x) - 1).
  gelu,          ///< Approximated with tanh if alpha is not 0.
  hard_sigmoid,  ///< alpha * x + beta, held between 0 and 1.
  // Over `axes`, which the output keeps with extent 1 or drops.
  mean,
  sum,
  reduce_max,
  arg_max,
  softmax,
  /// (x - mean) / sqrt(variance + alpha) * scale + bias, with mean and variance over `axes`. Inputs: x, then
  /// scale and bias, which broadcast.
  normalize,
  /// x / (bias + alpha * s) ^ beta, where s sums the squares of window.kernel[0] positions of the last axis,
  /// of which window.padding[0] come before x.
  local_response,
  resize_nearest,
  resize_bilinear,
  pad,
  concat,  ///< Along axes[0].
  split,   ///< Along axes[0], into several outputs.
  slice,
  reshape,
  transpose,  ///< Output axis i is input axis axes[i].
  gather,     ///< Inputs: table, indices. Along axes[0].
};

std::string_view to_string(Op op);

/// A sliding window, as {height, width}.
struct Window {
  std::array<std::int64_t, 2> kernel{1, 1};
  std::array<std::int64_t, 2> stride{1, 1};
  std::array<std::int64_t, 2> dilation{1, 1};
  std::array<std::int64_t, 4> padding{};  ///< Top, left, bottom, right.

  bool operator==(const Window&) const = default;
};

/// Limits on a result's real value.
struct Activation {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  bool operator==(const Activation&) const = default;
};

/// Where a resize samples its input.
enum class Sampling { asymmetric, align_corners, half_pixel };

/// An operation and its attributes. Each kind reads only those that concern it.
struct Operator {
  Op kind = Op::opaque;
  std::string name;  ///< What the source model calls the operation, such as "CONV_2D".
  Window window;
  std::int64_t groups = 1;
  Activation activation;
  PerAxis<int> axes;
  Shape begin;      ///< slice: the first position read. pad: the positions added before.
  Shape step;       ///< slice: the distance between positions read.
  float alpha = 0;  ///< leaky_relu: the slope. softmax: beta. pad: the real value added.
  float beta = 0;
  float bias = 0;
  Sampling sampling = Sampling::asymmetric;

  bool operator==(const Operator&) const = default;
};

}  // namespace sluice
