#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "sluice/shape.h"

namespace sluice {

/// The `max` of an axis that has none.
inline constexpr std::int64_t unbounded = -1;

/// The extents that one axis may have: `min`, `min + step`, and so on up to `max`, inclusive.
struct ExtentRange {
  std::int64_t min = 0;
  std::int64_t max = min;
  std::int64_t step = 1;

  /// These two are for bounded ranges.
  std::int64_t count() const { return (max - min) / step + 1; }
  std::int64_t largest() const { return min + (count() - 1) * step; }

  bool holds(std::int64_t extent) const {
    return extent >= min && (max == unbounded || extent <= max) && (extent - min) % step == 0;
  }
  bool operator==(const ExtentRange&) const = default;
};

using ShapeRange = PerAxis<ExtentRange>;

/// Throws InputError, naming the axis, for a negative minimum, a maximum below it, or a step below 1.
void validate(const ShapeRange& range);

/// The range of a shape that a framework has recorded, in which -1 is an unknown extent. If it has recorded
/// bounds too, they are the range; otherwise an unknown extent is 1 or more.
ShapeRange range_of(const Shape& shape, const Shape& least = {}, const Shape& most = {});

/// Reads "1x3x96..320:32x320", "1,3..64,8..,8" or "scalar". "8.." has no maximum, and "?" or "-1" is "1..".
/// Throws InputError.
ShapeRange parse_shape_range(std::string_view text);

/// The first of those forms.
std::string to_string(const ShapeRange& range);

/// By the name of a graph input, with axes in the order of the source model.
using InputShapes = std::map<std::string, Shape>;
using InputRanges = std::map<std::string, ShapeRange>;

/// Reads "NAME=RANGE" from each text. Throws InputError, also if a name comes twice.
InputRanges parse_input_ranges(std::span<const std::string> texts);

/// "image=1x3x96x96 mask=1x96"
std::string to_string(const InputShapes& shapes);

/// Whether they hold more than one shape.
bool varies(const InputRanges& ranges);

/// Throws InputError, naming the input and the axis, if an axis is unbounded.
InputShapes largest(const InputRanges& ranges);

}  // namespace sluice
