#include <algorithm>

#include "engine/ranges/structure.h"
#include "sluice/error.h"
#include "sluice/ranged.h"

namespace sluice {
namespace {

/// One axis of one input.
struct VaryingAxis {
  const std::string& input;
  int axis;
  ExtentRange range;
};

std::vector<VaryingAxis> varying_axes(const InputRanges& ranges) {
  std::vector<VaryingAxis> axes;
  for (const auto& [input, range] : ranges) {
    for (int axis = 0; axis < range.size(); ++axis) {
      if (range[axis].count() > 1) axes.push_back({input, axis, range[axis]});
    }
  }
  return axes;
}

/// Each of the shapes at each extent of the axis.
std::vector<InputShapes> swept(const std::vector<InputShapes>& shapes, const VaryingAxis& varying) {
  std::vector<InputShapes> result;
  for (InputShapes shape : shapes) {
    for (std::int64_t i = 0; i < varying.range.count(); ++i) {
      shape[varying.input][varying.axis] = varying.range.min + i * varying.range.step;
      result.push_back(shape);
    }
  }
  return result;
}

void require_no_larger(const Tensor& tensor, const Tensor& largest) {
  if (tensor.role == Role::constant || std::ranges::equal(tensor.shape, largest.shape, std::less_equal()))
    return;
  throw InputError("'", tensor.name, "' is ", to_string(tensor.shape), ", but only ",
                   to_string(largest.shape), " at the largest shape");
}

/// Addresses are the same at every shape, so a view's pieces must not move.
void note_differences(const Graph& graph, Graph& largest) {
  for (TensorId id = 0; id < graph.tensors.size(); ++id)
    require_no_larger(graph.tensors[id], largest.tensors[id]);
  const auto differs = [&](TensorId id) { return graph.tensors[id].shape != largest.tensors[id].shape; };
  for (PartId id = 0; id < graph.parts.size(); ++id) {
    const Part& actual = graph.parts[id];
    Part& part = largest.parts[id];
    const bool varies =
        std::ranges::any_of(part.inputs, differs) || std::ranges::any_of(part.outputs, differs);
    const bool in_pieces = part.sharing == Sharing::view && part.inputs.size() + part.outputs.size() > 2;
    part.dynamic = part.dynamic || varies;
    if (actual.sharing != part.sharing || actual.view_offset != part.view_offset || (varies && in_pieces)) {
      part.sharing = Sharing::none;
      part.view_offset = 0;
    }
  }
}

}  // namespace

void detail::require_same_structure(const Graph& graph, const Graph& largest) {
  const auto alike = [&](TensorId id, TensorId other) {
    const Tensor& tensor = graph.tensors[id];
    const Tensor& twin = largest.tensors[other];
    return id == other && tensor.shape.size() == twin.shape.size() && tensor.type == twin.type &&
           tensor.role == twin.role && tensor.source_axes == twin.source_axes;
  };
  const auto same = [&](const auto& one, const auto& other) {
    return std::ranges::equal(one.inputs, other.inputs, alike) &&
           std::ranges::equal(one.outputs, other.outputs, alike);
  };
  const auto [part, twin] = std::ranges::mismatch(graph.parts, largest.parts, same);
  const bool same_parts = part == graph.parts.end() && twin == largest.parts.end();
  if (same_parts && graph.tensors.size() == largest.tensors.size() && same(graph, largest)) return;
  const std::string place =
      same_parts ? "" : ", from '" + (twin == largest.parts.end() ? part : twin)->name + "' on";
  throw InputError("the graph is not made of the same parts as at the largest shape", place,
                   ", so it needs a schedule of its own");
}

bool enumerable(const InputRanges& ranges) {
  double count = 1;
  for (const auto& [input, range] : ranges) {
    validate(range);
    for (const ExtentRange& axis : range) {
      if (axis.max == unbounded) return false;
      count *= static_cast<double>(axis.count());
    }
  }
  return count <= max_enumerated_shapes;
}

std::vector<InputShapes> shapes_to_check(const InputRanges& ranges) {
  std::vector<InputShapes> corners{largest(ranges)};
  const std::vector<VaryingAxis> axes = varying_axes(ranges);
  if (enumerable(ranges)) {
    for (const VaryingAxis& varying : axes) corners = swept(corners, varying);
    return corners;
  }
  corners.push_back(corners[0]);
  std::int64_t extents = 0;
  for (const VaryingAxis& varying : axes) {
    corners[0][varying.input][varying.axis] = varying.range.min;
    extents += std::min(varying.range.count(), max_extent);
    if (extents <= max_range_extents) continue;
    throw InputError("the range of '", varying.input, "' has more than ", max_range_extents,
                     " extents; give it a step, as in 96..320:32");
  }
  std::vector<InputShapes> shapes;
  for (const VaryingAxis& varying : axes)
    std::ranges::move(swept(corners, varying), std::back_inserter(shapes));
  std::ranges::sort(shapes);
  shapes.erase(std::unique(shapes.begin(), shapes.end()), shapes.end());
  return shapes;
}

void require_within(const InputRanges& ranges, const InputShapes& shapes) {
  for (const auto& [input, range] : ranges) {
    validate(range);
    const auto shape = shapes.find(input);
    if (shape == shapes.end()) throw InputError("input '", input, "' needs a shape");
    if (std::ranges::equal(range, shape->second, &ExtentRange::holds)) continue;
    throw InputError("input '", input, "' is ", to_string(shape->second), ", which is outside the range ",
                     to_string(range));
  }
}

RangedGraph::RangedGraph(InputRanges ranges, Build build)
    : ranges_(std::move(ranges)), build_(std::move(build)), shapes_(shapes_to_check(ranges_)) {
  const InputShapes* current = &shapes_.back();
  try {
    largest_ = build_(*current);
    for (const InputShapes& shape : std::span(shapes_).first(shapes_.size() - 1)) {
      const Graph graph = build_(*(current = &shape));
      detail::require_same_structure(graph, largest_);
      note_differences(graph, largest_);
    }
  } catch (const InputError& error) {
    throw InputError("at ", to_string(*current), ": ", error.what());
  }
}

Graph RangedGraph::at(const InputShapes& shapes) const {
  require_within(ranges_, shapes);
  return build_(shapes);
}

}  // namespace sluice
