// Operators that map each position of an axis to positions of the input's: pads, tiles and resizes.

#include <cmath>
#include <numeric>

#include "tools/onnx/call.h"

namespace sluice::from_onnx {
namespace {

constexpr std::int64_t longest_resampled = 1 << 20;

void check_resampled(std::int64_t from, std::int64_t to) {
  require(std::min(from, to) >= 1 && std::max(from, to) <= longest_resampled, "it cannot turn ", from,
          " positions into ", to);
}

/// The narrowest map of this slope under which each position reads its source and `reach` more on both sides.
AxisMap fitted(int axis, std::int64_t scale, std::int64_t divisor, const Numbers& sources,
               std::int64_t reach = 0) {
  const std::int64_t common = std::gcd(scale, divisor);
  AxisMap map{axis, scale / common, divisor / common, max_extent, -max_extent};
  for (std::int64_t position = 0; position < std::ssize(sources); ++position) {
    const std::int64_t source =
        std::clamp(to_integer(sources[position]), -longest_resampled, 2 * longest_resampled);
    map.first = std::min(map.first, (source - reach) * map.divisor - position * map.scale);
    map.last = std::max(map.last, (source + reach) * map.divisor - position * map.scale);
  }
  map.first = std::min(map.first + map.divisor - 1, map.last);
  return map;
}

/// A gather whose indices are known, so that a stripe reads only near its own place.
Value picked(Network& network, const Value& value, int axis, const Numbers& sources, std::int64_t scale,
             std::int64_t divisor) {
  const int stored = value.frame.axes[axis];
  const Value indices = network.constant(sources, {std::ssize(sources)}, DataType::int32);
  const Value result = network.emit({.kind = Op::gather, .axes = {stored}}, {value, indices}, {value.frame});
  network.last_part().propagators[0][stored] = fitted(stored, scale, divisor, sources);
  return result;
}

Value extended(Network& network, const Value& value, int axis, Range span, std::string_view mode) {
  const std::int64_t extent = value.shape[axis];
  check_resampled(extent, span.size());
  require(mode == "edge" || mode == "wrap" || mode == "reflect", "it has the mode '", mode, "'");
  const std::int64_t period = mode == "wrap" ? extent : std::max<std::int64_t>(2 * extent - 2, 1);
  Numbers sources;
  for (std::int64_t position = span.begin; position < span.end; ++position) {
    std::int64_t source =
        mode == "edge" ? std::clamp<std::int64_t>(position, 0, extent - 1) : floor_mod(position, period);
    if (source >= extent) source = period - source;
    sources.push_back(static_cast<double>(source));
  }
  return picked(network, value, axis, sources, 1, 1);
}

/// The real value that a constant pad adds.
float fill_of(const Call& call) {
  const double fill = call.has(2) ? call.scalar(2) : call.real("value", 0);
  const Quantization& coding = call.network.tensor(call.input()).quantization;
  if (call.network.dequantized(call.input()) || coding.scales.empty()) return static_cast<float>(fill);
  return static_cast<float>((fill - static_cast<double>(coding.zero_points[0])) * coding.scales[0]);
}

Values pad(const Call& call) {
  Value x = call.input();
  const Integers pads = call.required_list("pads", 1);
  const std::optional<Integers> named = call.list("axes", 3);
  const PerAxis<int> axes = named ? axes_within(*named, x.rank()) : axes_from(0, x.rank());
  require(pads.size() == 2 * axes.size(), "it has ", pads.size(), " pads for ", axes.size(), " axes");
  const std::string_view mode = call.text("mode", "constant");
  Shape before(x.rank(), 0);
  Shape after(x.rank(), 0);
  for (int i = 0; i < axes.size(); ++i) {
    const int axis = axes[i];
    const std::int64_t front = std::clamp(pads[i], -max_extent, max_extent);
    const std::int64_t back = std::clamp(pads[i + axes.size()], -max_extent, max_extent);
    before[axis] = std::max<std::int64_t>(front, 0);
    after[axis] = std::max<std::int64_t>(back, 0);
    const std::int64_t kept = x.shape[axis] + front - before[axis] + back - after[axis];
    if (kept != x.shape[axis]) x = sliced(call.network, x, axis, before[axis] - front, kept);
    if (mode != "constant" && before[axis] + after[axis] > 0) {
      x = extended(call.network, x, axis, {-before[axis], kept + after[axis]}, mode);
    }
  }
  return {mode == "constant" ? padded(call.network, x, before, after, fill_of(call)) : x};
}

Values tile(const Call& call) {
  Value x = call.input();
  const Integers repeats = call.required_list("repeats", 1);
  require(repeats.size() == x.rank(), "it has ", repeats.size(), " repeats for ", x.rank(), " axes");
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (repeats[axis] == 1) continue;
    check_resampled(x.shape[axis], repeats[axis]);
    x = extended(call.network, x, axis, {0, x.shape[axis] * repeats[axis]}, "wrap");
  }
  return {x};
}

/// One axis of a resize.
struct Scaling {
  std::int64_t from = 1;
  std::int64_t to = 1;
  float scale = 1;

  bool changes() const { return from != to || scale != 1; }

  /// Where a position lies on the input, in single precision as ONNX Runtime has it.
  float source(std::string_view mode, std::int64_t position) const {
    const auto [at, in, out] =
        std::array{static_cast<float>(position), static_cast<float>(from), static_cast<float>(to)};
    if (mode == "asymmetric") return at / scale;
    if (mode == "align_corners") return to == 1 ? 0 : at * (in - 1) / (out - 1);
    if (mode == "tf_half_pixel_for_nn") return (at + 0.5F) / scale;
    if (mode == "pytorch_half_pixel" && to == 1) return 0;
    const float shift = mode == "half_pixel_symmetric" ? in / 2 * (1 - out / (scale * in)) : 0;
    return shift + (at + 0.5F) / scale - 0.5F;
  }

  /// The same for Sluice's own resizes. The nearest position is this one's floor.
  float sample(Sampling sampling, bool nearest, std::int64_t position) const {
    const std::int64_t inset = sampling == Sampling::align_corners && to > 1 ? 1 : 0;
    const float half = sampling == Sampling::half_pixel ? 0.5F : 0;
    const float at = (static_cast<float>(position) + half) *
                     (static_cast<float>(from - inset) / static_cast<float>(to - inset));
    if (!nearest) return at - half;
    return sampling == Sampling::align_corners ? std::round(at) : std::floor(at);
  }

  double inside(double position) const { return std::clamp(position, 0.0, static_cast<double>(from - 1)); }
};

class Resize {
 public:
  explicit Resize(const Call& call)
      : call_(call),
        x_(call.input()),
        old_(call.node.type == "Upsample" || call.opset < 11),
        mode_(call.text("mode", "nearest")),
        coordinates_(call.text("coordinate_transformation_mode", old_ ? "asymmetric" : "half_pixel")) {
    for (const std::int64_t extent : x_.shape) axes_.push_back({extent, extent});
    const std::optional<Integers> named = call.list("axes");
    const PerAxis<int> axes = named ? axes_within(*named, x_.rank()) : axes_from(0, x_.rank());
    if (call.has(3) && volume(call.input(3).shape) > 0) {
      take_sizes(axes);
    } else {
      take_scales(axes);
    }
    for (const Scaling& axis : axes_) shape_.push_back(axis.to);
    for (const Scaling& axis : axes_) {
      if (axis.changes()) check_resampled(axis.from, axis.to);
    }
  }

  Values run() const {
    if (coordinates_ == "tf_crop_and_resize") return call_.whole({{shape_, x_.type}});
    if (const std::optional<Frame> frame = image_frame()) {
      for (const Sampling sampling : {Sampling::asymmetric, Sampling::half_pixel, Sampling::align_corners}) {
        if (!samples_like(sampling)) continue;
        const Operator op{.kind = nearest() ? Op::resize_nearest : Op::resize_bilinear, .sampling = sampling};
        return {call_.network.emit(op, {call_.network.arranged(x_, *frame)}, {*frame, shape_})};
      }
    }
    return {nearest() ? pick_each_axis() : interpolate()};
  }

 private:
  bool nearest() const { return mode_ == "nearest"; }

  void take_scales(const PerAxis<int>& axes) {
    const Attribute* listed = call_.node.attribute("scales");
    const Numbers scales =
        listed ? Numbers(listed->reals.begin(), listed->reals.end()) : call_.numbers(old_ ? 1 : 2);
    require(scales.size() == axes.size(), "it has ", scales.size(), " scales for ", axes.size(), " axes");
    for (int i = 0; i < axes.size(); ++i) {
      Scaling& axis = axes_[axes[i]];
      axis.scale = static_cast<float>(scales[i]);
      if (axis.scale != 1) axis.to = to_integer(axis.scale * static_cast<float>(axis.from));
    }
  }

  void take_sizes(const PerAxis<int>& axes) {
    const Integers sizes = call_.required_list("sizes", 3);
    require(sizes.size() == axes.size(), "it has ", sizes.size(), " sizes for ", axes.size(), " axes");
    std::vector<float> scales;
    for (int i = 0; i < axes.size(); ++i) {
      Scaling& axis = axes_[axes[i]];
      check_resampled(axis.from, axis.to = sizes[i]);
      scales.push_back(axis.scale = static_cast<float>(axis.to) / static_cast<float>(axis.from));
    }
    const std::string_view policy = call_.text("keep_aspect_ratio_policy", "stretch");
    if (policy == "stretch") return;
    for (const int index : axes) {
      Scaling& axis = axes_[index];
      axis.scale = policy == "not_larger" ? std::ranges::min(scales) : std::ranges::max(scales);
      axis.to = to_integer(std::round(axis.scale * static_cast<float>(axis.from)));
    }
  }

  /// One in which only the height and the width change.
  std::optional<Frame> image_frame() const {
    const int rank = x_.rank();
    if (rank < 3 || rank > 4 || axes_[0].changes()) return std::nullopt;
    if (rank == 4 && x_.frame == Frame::plain(4) && !axes_[3].changes()) return x_.frame;
    if (!axes_[1].changes()) return Frame::image(rank);
    return rank == 4 && !axes_[3].changes() ? std::optional(Frame::plain(4)) : std::nullopt;
  }

  Numbers sources(const Scaling& axis) const {
    const std::string_view rounding = call_.text("nearest_mode", !old_            ? "round_prefer_floor"
                                                                 : axis.scale < 1 ? "ceil"
                                                                                  : "floor");
    Numbers result;
    for (std::int64_t position = 0; position < axis.to; ++position) {
      double at = axis.source(coordinates_, position);
      if (nearest() && rounding.starts_with("round")) at += rounding == "round_prefer_ceil" ? 0.5 : -0.5;
      if (nearest())
        at = rounding == "floor" || rounding == "round_prefer_ceil" ? std::floor(at) : std::ceil(at);
      result.push_back(axis.inside(at));
    }
    return result;
  }

  bool samples_like(Sampling sampling) const {
    if (mode_ == "cubic" || call_.integer("antialias", 0) != 0) return false;
    return std::ranges::all_of(axes_, [&](const Scaling& axis) {
      if (!axis.changes()) return true;
      const double rounding_error = nearest() ? 0 : 4e-7 * static_cast<double>(axis.from);
      std::int64_t position = 0;
      return std::ranges::all_of(sources(axis), [&](double source) {
        return std::abs(axis.inside(axis.sample(sampling, nearest(), position++)) - source) <= rounding_error;
      });
    });
  }

  Value pick_each_axis() const {
    Value result = x_;
    for (int index = 0; index < x_.rank(); ++index) {
      const Scaling& axis = axes_[index];
      if (axis.changes()) result = picked(call_.network, result, index, sources(axis), axis.from, axis.to);
    }
    return result;
  }

  /// There is no kernel for this, but it can be striped.
  Value interpolate() const {
    Propagator propagator = identity_propagator(x_.frame.rank);
    for (int index = 0; index < x_.rank(); ++index) {
      const Scaling& axis = axes_[index];
      if (!axis.changes()) continue;
      const std::int64_t spread = call_.integer("antialias", 0) != 0 ? ceil_div(axis.from, axis.to) + 1 : 1;
      const int stored = x_.frame.axes[index];
      propagator[stored] =
          fitted(stored, axis.from, axis.to, sources(axis), spread * (mode_ == "cubic" ? 2 : 1));
    }
    const Value result = call_.network.emit({}, {x_}, {x_.frame, shape_});
    call_.network.last_part().propagators = {propagator};
    return result;
  }

  const Call& call_;
  const Value& x_;
  bool old_;
  std::string_view mode_;
  std::string_view coordinates_;
  PerAxis<Scaling> axes_;
  Shape shape_;
};

}  // namespace

Value padded(Network& network, const Value& value, const Shape& before, const Shape& after, float fill) {
  Shape shape = value.shape;
  for (int axis = 0; axis < value.rank(); ++axis) shape[axis] += before[axis] + after[axis];
  return network.emit({.kind = Op::pad, .begin = value.frame.place(before, 0), .alpha = fill}, {value},
                      {value.frame, shape});
}

Rules resampling_rules() {
  return {{{"Pad"}, pad}, {{"Tile"}, tile}, {{"Resize", "Upsample"}, [](const Call& call) {
                                               return Resize(call).run();
                                             }}};
}

}  // namespace sluice::from_onnx
