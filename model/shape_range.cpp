#include "sluice/shape_range.h"

#include <charconv>

#include "sluice/error.h"

namespace sluice {
namespace {

constexpr std::int64_t largest_bound = std::int64_t{1} << 60;

std::string_view trimmed(std::string_view text, std::string_view unwanted = " \t\r\n") {
  text.remove_prefix(std::min(text.find_first_not_of(unwanted), text.size()));
  return text.substr(0, text.find_last_not_of(unwanted) + 1);
}

std::int64_t parse_number(std::string_view text) {
  text = trimmed(text);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc::result_out_of_range) throw InputError(text, " is too large");
  if (error != std::errc{} || end != text.data() + text.size()) {
    throw InputError("expected a number such as 224, or a range such as 96..320:32, not '", text, "'");
  }
  return number;
}

ExtentRange parse_extent_range(std::string_view text) {
  text = trimmed(text);
  const std::size_t dots = text.find("..");
  if (dots == text.npos) return range_of({text == "?" ? -1 : parse_number(text)})[0];
  const std::string_view rest = text.substr(dots + 2);
  const std::size_t colon = rest.find(':');
  const std::string_view max = trimmed(rest.substr(0, colon));
  return {parse_number(text.substr(0, dots)), max.empty() ? unbounded : parse_number(max),
          colon == rest.npos ? 1 : parse_number(rest.substr(colon + 1))};
}

}  // namespace

void validate(const ShapeRange& range) {
  for (int axis = 0; axis < range.size(); ++axis) {
    const auto [min, max, step] = range[axis];
    if (min < 0) throw InputError("axis ", axis, " has the negative extent ", min);
    if (max != unbounded && max < min) {
      throw InputError("axis ", axis, " has a maximum of ", max, ", below its minimum of ", min);
    }
    if (std::max(min, max) > largest_bound) throw InputError("axis ", axis, " has an extent above 2^60");
    if (step < 1) throw InputError("axis ", axis, " has a step of ", step, ", which must be at least 1");
  }
}

ShapeRange range_of(const Shape& shape, const Shape& least, const Shape& most) {
  if (least.size() != most.size()) {
    throw InputError("the bounds ", to_string(least), " and ", to_string(most), " differ in rank");
  }
  ShapeRange range;
  for (int axis = 0; axis < least.size(); ++axis) range.push_back({least[axis], most[axis]});
  if (!range.empty()) return range;
  for (const std::int64_t extent : shape) {
    range.push_back(extent == -1 ? ExtentRange{1, unbounded} : ExtentRange{extent});
  }
  return range;
}

ShapeRange parse_shape_range(std::string_view text) try {
  // Shapes are often pasted from Python, brackets and all.
  std::string_view rest = trimmed(text, " \t\r\n[]()");
  if (rest.ends_with(',')) rest.remove_suffix(1);
  ShapeRange range;
  if (rest.empty() || rest == "scalar") return range;
  for (std::size_t end = 0; end != rest.npos; rest.remove_prefix(end + 1)) {
    if (range.size() == max_rank) throw InputError("it has more than ", max_rank, " axes");
    end = rest.find_first_of("xX,");
    range.push_back(parse_extent_range(rest.substr(0, end)));
  }
  validate(range);
  return range;
} catch (const InputError& error) {
  throw InputError("the shape '", text, "': ", error.what());
}

std::string to_string(const ShapeRange& range) {
  std::string text;
  for (const auto& [min, max, step] : range) {
    text.append(text.empty() ? "" : "x").append(std::to_string(min));
    if (max == min) continue;
    text.append("..").append(max == unbounded ? "" : std::to_string(max));
    if (step != 1) text.append(":").append(std::to_string(step));
  }
  return range.empty() ? "scalar" : text;
}

InputRanges parse_input_ranges(std::span<const std::string> texts) {
  InputRanges ranges;
  for (const std::string_view text : texts) {
    const std::size_t equals = text.rfind('=');
    if (equals == text.npos) {
      throw InputError("expected an input's name and its shape, as in input=1x3x224x224, not '", text, "'");
    }
    const std::string name(trimmed(text.substr(0, equals)));
    if (!ranges.emplace(name, parse_shape_range(text.substr(equals + 1))).second) {
      throw InputError("the shape of '", name, "' is given twice");
    }
  }
  return ranges;
}

std::string to_string(const InputShapes& shapes) {
  std::string text;
  for (const auto& [name, shape] : shapes) {
    text.append(text.empty() ? "" : " ").append(name).append("=").append(to_string(shape));
  }
  return text;
}

bool varies(const InputRanges& ranges) {
  for (const auto& [name, range] : ranges) {
    validate(range);
    for (const ExtentRange& axis : range) {
      if (axis.max == unbounded || axis.count() > 1) return true;
    }
  }
  return false;
}

InputShapes largest(const InputRanges& ranges) {
  InputShapes shapes;
  for (const auto& [name, range] : ranges) {
    validate(range);
    Shape& shape = shapes[name];
    for (const ExtentRange& axis : range) {
      if (axis.max == unbounded) {
        ShapeRange bounded = range;
        for (ExtentRange& each : bounded) {
          if (each.max == unbounded) each.max = std::max<std::int64_t>(each.min, 512);
        }
        throw InputError("axis ", shape.size(), " of input '", name,
                         "' is unbounded, so no arena can hold it; give it a maximum, as in --shape ", name,
                         "=", to_string(bounded));
      }
      shape.push_back(axis.largest());
    }
  }
  return shapes;
}

}  // namespace sluice
