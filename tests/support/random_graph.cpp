#include "tests/support/random_graph.h"

#include <cmath>
#include <random>

#include "sluice/builder.h"

namespace sluice::testing {
namespace {

/// A move adds one part that reads `x`, or adds nothing and returns false.
class Generator {
 public:
  Generator(std::uint64_t seed, const RandomGraphOptions& options)
      : random_(seed), options_(options), net_("random_" + std::to_string(seed)) {}

  Graph generate() {
    const auto extent = [&] { return between((options_.max_extent + 1) / 2, options_.max_extent); };
    made_.push_back(net_.input("input", {1, extent(), extent(), channels()}, DataType::int8, quantization()));
    while (net_.graph().parts.size() < options_.parts) {
      if (!move(options_.branches && one_in(4) ? pick(made_) : made_.back())) continue;
      made_.insert(made_.end(), net_.last_part().outputs.begin(), net_.last_part().outputs.end());
    }
    const Uses uses(net_.graph());
    std::vector<TensorId> outputs;
    for (const TensorId id : made_) {
      const bool unread = uses.consumers[id].empty();
      if (id == made_.back() || (options_.branches && (unread ? !one_in(4) : one_in(16)))) {
        outputs.push_back(id);
      }
    }
    return net_.finish(outputs);
  }

 private:
  // The standard distributions differ between libraries, and so does the order in which arguments are
  // evaluated: each draw is in a statement or a braced list of its own.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(high - low + 1));
  }
  bool one_in(int n) { return between(1, n) == 1; }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }
  std::int64_t channels() { return between(1, options_.max_channels); }
  std::int64_t limit(int axis) const { return axis == 3 ? options_.max_channels : options_.max_extent; }
  Activation activation() { return one_in(4) ? pick<Activation>({relu, relu6}) : Activation{}; }
  Quantization quantization() { return one_in(4) ? Quantization{{0.04F}, {-9}} : Quantization{{0.03F}, {3}}; }

  bool move(TensorId x) {
    if (options_.branches && one_in(4)) return one_in(3) ? concat(x) : join(x);
    switch (between(0, 19)) {
      case 0:
      case 1:
      case 2:
        return convolve(x, Op::depthwise_conv2d);
      case 3:
        return convolve(x, Op::transposed_conv2d);
      case 4:
        return pool(x);
      case 5:
        return resize(x);
      case 6:
        return pad(x);
      case 7:
        return options_.branches && one_in(2) ? split(x) : slice(x);
      case 8:
        return rearrange(x);
      case 9:
        return reduce(x);
      case 10:
        return fully_connected(x);
      case 11:
      case 12:
        return elementwise(x);
      default:
        return convolve(x, Op::conv2d);
    }
  }

  /// A window that fits the image, and leaves it no larger.
  Window window(const Shape& image, bool dilated) {
    Window window;
    for (int i = 0; i < 2; ++i) {
      window.kernel[i] = pick<std::int64_t>({1, 2, 3, 3, 3, 5});
      window.stride[i] = pick<std::int64_t>({1, 1, 1, 1, 1, 2, 2, 3});
      window.dilation[i] = dilated && one_in(6) ? 2 : 1;
    }
    window = same_padding(window, image);
    if (!one_in(3)) return window;
    for (int i = 0; i < 2; ++i) {
      const std::int64_t span = (window.kernel[i] - 1) * window.dilation[i] + 1;
      const std::int64_t total = between(std::max<std::int64_t>(span - image[i + 1], 0), span - 1);
      window.padding[i] = between(0, total);
      window.padding[i + 2] = total - window.padding[i];
    }
    return window;
  }

  template <class T>
  Contents contents(const Shape& shape, std::int64_t largest) {
    const auto values = std::make_shared<std::vector<T>>(volume(shape));
    for (T& value : *values) value = static_cast<T>(between(-largest, largest));
    return {std::as_bytes(std::span(*values)), values};
  }

  /// Adds the part, with weights scaled so that values neither saturate nor fade.
  bool weighted(Operator op, TensorId x, const Shape& shape, int axis, std::optional<Shape> output = {}) {
    const std::int64_t count = shape[axis];
    const std::int64_t terms = volume(shape) / count;
    const float typical = 1 / (70 * std::sqrt(static_cast<float>(terms)));
    const std::int64_t scales = op.kind == Op::fully_connected ? 1 : count;
    Quantization weights{.zero_points = std::vector<std::int64_t>(scales), .axis = axis};
    Quantization bias{.zero_points = weights.zero_points};
    for (int i = 0; i < scales; ++i) {
      weights.scales.push_back(typical * static_cast<float>(between(7, 13)) / 10);
      bias.scales.push_back(weights.scales[i] * net_.tensor(x).quantization.scales[0]);
    }
    std::vector inputs{x, net_.constant(shape, DataType::int8, weights, contents<std::int8_t>(shape, 127))};
    if (!one_in(5)) {
      inputs.push_back(net_.constant({count}, DataType::int32, bias, contents<std::int32_t>({count}, 2000)));
    }
    op.activation = activation();
    net_.apply(op, inputs, {.shape = std::move(output), .quantization = quantization()});
    return true;
  }

  bool convolve(TensorId x, Op kind) {
    const Shape image = net_.shape(x);
    const std::int64_t depth = image[3];
    Operator op{.kind = kind};
    if (kind == Op::transposed_conv2d) {
      for (int i = 0; i < 2; ++i) {
        const std::int64_t kernel = op.window.kernel[i] = between(1, 4);
        const std::int64_t stride = op.window.stride[i] = between(1, 3);
        op.window.padding[i] = between(0, (kernel - 1) / 2);
        op.window.padding[i + 2] = between(0, kernel / 2);
        if ((image[i + 1] - 1) * stride + kernel - op.window.padding[i] - op.window.padding[i + 2] >
            limit(1)) {
          return false;
        }
      }
    } else if (kind == Op::depthwise_conv2d || !one_in(3)) {
      op.window = window(image, true);
    }
    const auto [height, width] = op.window.kernel;
    if (kind == Op::depthwise_conv2d) {
      return weighted(op, x, {1, height, width, one_in(4) && 2 * depth <= limit(3) ? 2 * depth : depth}, 3);
    }
    if (kind == Op::conv2d && depth % 2 == 0 && one_in(6)) op.groups = 2;
    const std::int64_t count = op.groups > 1 || one_in(2) ? depth : channels();
    return weighted(op, x, {count, height, width, depth / op.groups}, 0);
  }

  bool fully_connected(TensorId x) {
    const Shape image = net_.shape(x);
    const std::int64_t count = channels();
    if (one_in(2)) return weighted({.kind = Op::fully_connected}, x, {count, image[3]}, 0);
    return weighted({.kind = Op::fully_connected}, x, {count, volume(image)}, 0, Shape{1, 1, 1, count});
  }

  bool pool(TensorId x) {
    net_.apply({.kind = one_in(2) ? Op::max_pool : Op::average_pool, .window = window(net_.shape(x), false)},
               {x});
    return true;
  }

  bool reduce(TensorId x) {
    const Shape image = net_.shape(x);
    if (one_in(2)) {
      net_.apply({.kind = one_in(3) ? Op::max_pool : Op::average_pool, .window = {{image[1], image[2]}}},
                 {x});
    } else {
      net_.apply({.kind = pick<Op>({Op::mean, Op::mean, Op::sum, Op::reduce_max}),
                  .axes = pick<PerAxis<int>>({{1, 2}, {1, 2}, {1}, {2}, {3}})},
                 {x});
    }
    return true;
  }

  bool resize(TensorId x) {
    const Shape image = net_.shape(x);
    const Shape size =
        one_in(3) ? Shape{between(1, limit(1)), between(1, limit(2))} : Shape{2 * image[1], 2 * image[2]};
    if (std::max(size[0], size[1]) > limit(1)) return false;
    const auto sampling = static_cast<Sampling>(between(0, 2));
    net_.resize(one_in(3) ? Op::resize_bilinear : Op::resize_nearest, x, size[0], size[1], sampling);
    return true;
  }

  bool pad(TensorId x) {
    Shape before(4, 0);
    Shape after(4, 0);
    for (int axis = one_in(5) ? 3 : 2; axis > 0; --axis) {
      const std::int64_t room = std::min<std::int64_t>(limit(axis) - net_.shape(x)[axis], 3);
      before[axis] = between(0, room);
      after[axis] = between(0, room - before[axis]);
    }
    net_.pad(x, before, after);
    return true;
  }

  bool slice(TensorId x) {
    Shape shape = net_.shape(x);
    Shape begin(4, 0);
    Shape step(4, 1);
    const std::int64_t axis = pick<int>({1, 1, 2, 3});
    begin[axis] = between(0, shape[axis] / 2);
    step[axis] = one_in(4) ? 2 : 1;
    const std::int64_t most = ceil_div(shape[axis] - begin[axis], step[axis]);
    shape[axis] = between((most + 1) / 2, most);
    net_.slice(x, begin, shape, step);
    return true;
  }

  bool split(TensorId x) {
    const int axis = pick<int>({1, 2, 3});
    const std::int64_t extent = net_.shape(x)[axis];
    if (extent < 2) return false;
    const std::int64_t first = between(1, extent - 1);
    net_.split(x, axis, {first, extent - first});
    return true;
  }

  bool rearrange(TensorId x) {
    if (one_in(4)) {
      net_.transpose(x, {0, 2, 1, 3});
      return true;
    }
    // Moves a factor from one axis to another.
    Shape shape = net_.shape(x);
    const int from = pick<int>({1, 2, 3});
    const int to = pick<int>({1, 2, 3});
    const std::int64_t factor = between(1, shape[from]);
    if (shape[from] % factor != 0) return false;
    shape[from] /= factor;
    shape[to] *= factor;
    if (shape[to] > limit(to)) return false;
    net_.reshape(x, shape);
    return true;
  }

  bool elementwise(TensorId x) {
    if (one_in(2)) {
      const Shape shape{net_.shape(x)[3]};
      return combine(x,
                     net_.constant(shape, DataType::int8, {{0.01F}, {0}}, contents<std::int8_t>(shape, 127)));
    }
    const Op kind = pick<Op>({Op::clamp, Op::clamp, Op::convert, Op::leaky_relu, Op::hard_swish});
    const Operator op{.kind = kind,
                      .activation = kind == Op::clamp ? pick<Activation>({relu, relu6}) : Activation{},
                      .alpha = kind == Op::leaky_relu ? 0.25F : 0};
    net_.apply(op, {x}, {.quantization = quantization()});
    return true;
  }

  bool combine(TensorId x, TensorId y) {
    const Operator op{.kind = pick<Op>({Op::add, Op::add, Op::sub, Op::mul}), .activation = activation()};
    if (one_in(2)) std::swap(x, y);
    net_.apply(op, {x, y}, {.quantization = quantization()});
    return true;
  }

  /// Another tensor that passes the test, or now and then `x` itself.
  template <class Test>
  std::optional<TensorId> partner(TensorId x, Test suits) {
    std::vector<TensorId> partners;
    for (const TensorId y : made_) {
      if ((y != x || one_in(12)) && suits(y)) partners.push_back(y);
    }
    return partners.empty() ? std::nullopt : std::optional(pick(partners));
  }

  bool join(TensorId x) {
    const Shape shape = net_.shape(x);
    const auto y = partner(x, [&](TensorId id) {
      const Shape other = net_.shape(id);
      return std::equal(shape.begin(), shape.end(), other.begin(),
                        [](std::int64_t a, std::int64_t b) { return a == b || a == 1 || b == 1; });
    });
    return y && combine(x, *y);
  }

  bool concat(TensorId x) {
    const int axis = pick<int>({1, 2, 3, 3});
    const Shape shape = net_.shape(x);
    const auto y = partner(x, [&](TensorId id) {
      Shape other = net_.shape(id);
      const bool fits = other[axis] + shape[axis] <= limit(axis);
      other[axis] = shape[axis];
      return fits && other == shape && net_.tensor(id).quantization == net_.tensor(x).quantization;
    });
    if (y) net_.concat(one_in(2) ? std::vector{x, *y} : std::vector{*y, x}, axis);
    return y.has_value();
  }

  std::mt19937_64 random_;
  RandomGraphOptions options_;
  Builder net_;
  std::vector<TensorId> made_;
};

}  // namespace

Graph random_graph(std::uint64_t seed, const RandomGraphOptions& options) {
  return Generator(seed, options).generate();
}

}  // namespace sluice::testing
