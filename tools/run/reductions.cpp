// Pools, reductions over whole axes, softmax and normalization.

#include <bit>
#include <cmath>

#include "tools/run/kernels/fixed_point.h"
#include "tools/run/numbers.h"
#include "tools/run/operation.h"

namespace sluice::kernels {
namespace {

sl_reduce_params fold_params(const Operation& operation, sl_fold fold) {
  const Coding input(operation.input());
  const Coding output(operation.output());
  require_alike(input.type, output.type);
  return {.fold = fold,
          .scale = fixed_point(static_cast<double>(input.scale) / output.scale),
          .limits = limits_of(output, operation.op.activation)};
}

/// Folds a division into the scale, keeping as many of the multiplier's bits as fit.
sl_scale divided(sl_scale scale, std::int64_t count) {
  const int bits = std::min(static_cast<int>(std::bit_width<std::uint64_t>(count)) - 1, 31 + scale.shift);
  return {static_cast<std::int32_t>((std::int64_t{scale.multiplier} << bits) / count), scale.shift - bits};
}

std::int32_t fraction(double real) { return static_cast<std::int32_t>(std::llround(std::ldexp(real, 31))); }

/// e^x with 31 fractional bits, for x <= 0 with 26. A series around -1/8 covers the last quarter, and each
/// higher bit of x is a factor.
std::int32_t fixed_point_exponential(std::int32_t x) {
  if (x == 0) return INT32_MAX;
  constexpr std::int32_t quarter = 1 << 24;
  const std::int32_t near = (x & (quarter - 1)) - quarter;
  const std::int32_t t = near * 32 + (1 << 28);
  const std::int32_t t2 = sl_high_product(t, t);
  const std::int32_t higher = sl_lower(sl_high_product(t2, t2), 2) + sl_high_product(t2, t);
  const std::int32_t series = t + sl_lower(sl_high_product(higher, fraction(1.0 / 3)) + t2, 1);
  const std::int32_t centre = fraction(std::exp(-0.125));
  std::int32_t result = centre + sl_high_product(centre, series);
  for (int bit = 0; bit < 7; ++bit) {
    if (((near - x) >> (24 + bit) & 1) == 0) continue;
    result = sl_high_product(result, fraction(std::exp(-std::ldexp(0.25, bit))));
  }
  return result;
}

/// For each distance of an 8-bit value below the largest.
std::vector<std::int32_t> exponentials(double step) {
  const sl_scale scale = fixed_point(std::min(std::ldexp(step, 26), 0x1p31 - 1));
  const double reach = std::ldexp(31, 26 - scale.shift);
  std::vector<std::int32_t> table(256);
  for (int below = 0; below < table.size() && below <= reach; ++below) {
    table[below] = fixed_point_exponential(sl_rescale(-below, scale));
  }
  return table;
}

/// 513 samples with 15 fractional bits. Each is moved by half the error that interpolation would make
/// midway to the next.
std::vector<std::int16_t> sample_curve(double from, double to, double (*function)(double)) {
  constexpr int intervals = 512;
  const auto at = [&](double i) { return function(from + i * (to - from) / intervals) * 32768; };
  std::vector<std::int16_t> samples;
  for (int i = 0; i <= intervals; ++i) {
    double sample = std::round(at(i));
    if (i < intervals)
      sample -= std::round((std::round((sample + at(i + 1)) / 2) - std::round(at(i + 0.5))) / 2);
    samples.push_back(static_cast<std::int16_t>(std::min<double>(sample, INT16_MAX)));
  }
  return samples;
}

std::uint32_t axis_bits(const Operator& op) {
  std::uint32_t bits = 0;
  for (const int axis : op.axes) bits |= 1U << axis;
  return bits;
}

bool roughly(float scale, double wanted) { return std::abs(scale / wanted - 1) <= 0.001; }

}  // namespace

Kernel prepare_pool(const Operation& operation) {
  Kernel kernel = find_kernel("pool", operation.input().type);
  sl_reduce_params pool = fold_params(operation, operation.op.kind == Op::max_pool ? SL_LARGEST : SL_AVERAGE);
  pool.rows = window_of(operation.op.window, 0);
  pool.columns = window_of(operation.op.window, 1);
  kernel.params = pool;
  return kernel;
}

Kernel prepare_reduction(const Operation& operation) {
  const Operator& op = operation.op;
  const Tensor& input = operation.input();
  const Tensor& output = operation.output();
  Kernel kernel = find_kernel(op.kind == Op::arg_max ? "arg_max" : "reduce", input.type);
  sl_reduce_params reduce{};
  if (op.kind == Op::arg_max) {
    require(op.axes.size() == 1, "it needs exactly one axis");
    require(output.type == DataType::int32 || output.type == DataType::int64,
            "its result must be int32 or int64");
  } else {
    reduce = fold_params(operation, op.kind == Op::reduce_max ? SL_LARGEST : SL_SUM);
  }
  std::int64_t elements = 1;
  for (int axis = 0, made = 0; axis < input.shape.size(); ++axis) {
    const bool reduced = std::count(op.axes.begin(), op.axes.end(), axis) > 0;
    reduce.kept_as[axis] = static_cast<std::int8_t>(reduced ? -1 : made);
    if (reduced) elements *= input.shape[axis];
    if (!reduced || output.shape.size() == input.shape.size()) ++made;
  }
  if (op.kind == Op::mean && input.type == DataType::float32) {
    reduce.fold = SL_AVERAGE;
  } else if (op.kind == Op::mean && elements > 0) {
    reduce.scale = divided(reduce.scale, elements);
  }
  kernel.params = reduce;
  return kernel;
}

Kernel prepare_softmax(const Operation& operation) {
  const Coding input(operation.input());
  const Coding output(operation.output());
  require_alike(input.type, output.type);
  Kernel kernel = find_kernel("softmax", input.type);
  sl_softmax_params softmax{.axes = axis_bits(operation.op),
                            .beta = operation.op.alpha,
                            .limits = limits_of(output, operation.op.activation)};
  require(softmax.beta > 0, "its beta is not positive");
  if (input.type == DataType::int16) {
    require(roughly(output.scale, 0x1p-15), "an int16 result must have the scale 1/32768");
    softmax.scale = fixed_point(input.scale * softmax.beta / (10.0 / 65535));
    softmax.exponentials = kernel.keep("exponentials", DataType::int16,
                                       sample_curve(-10, 0, [](double x) { return std::exp(x); }));
    softmax.reciprocals =
        kernel.keep("reciprocals", DataType::int16, sample_curve(1, 2, [](double x) { return 1 / x; }));
  } else if (input.type != DataType::float32) {
    softmax.scale = fixed_point(roughly(output.scale, 0x1p-8) ? 256 : 1.0 / output.scale);
    require(softmax.scale.multiplier > 0, "its scales are out of range");
    softmax.exponentials = kernel.keep("exponentials", DataType::int32,
                                       exponentials(static_cast<double>(softmax.beta) * input.scale));
  }
  kernel.params = softmax;
  return kernel;
}

Kernel prepare_normalize(const Operation& operation) {
  const Operator& op = operation.op;
  Kernel kernel = find_kernel("normalize", DataType::float32);
  kernel.inputs = operation.inputs();
  for (int i = 1; i < kernel.inputs; ++i) require_alike(operation.input(i).type, kernel.type);
  const Coding input(operation.input());
  const Coding output(operation.output());
  require_alike(input.type, output.type);
  const double epsilon = static_cast<double>(op.alpha) / input.scale / input.scale;
  kernel.params = sl_normalize_params{axis_bits(op), kernel.inputs, epsilon, output.scale,
                                      limits_of(output, op.activation)};
  return kernel;
}

Kernel prepare_local_response(const Operation& operation) {
  const Operator& op = operation.op;
  require_alike(operation.input().type, operation.output().type);
  Kernel kernel = find_kernel("local_response", operation.output().type);
  kernel.params = sl_local_response_params{window_of(op.window, 0), op.alpha,          op.beta, op.bias,
                                           op.activation.low,       op.activation.high};
  return kernel;
}

}  // namespace sluice::kernels
