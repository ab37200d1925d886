#include "sluice/storage.h"

#include <numeric>

namespace sluice {

Layout layout_of(const Tensor& tensor, const Target& target) {
  const bool constant = tensor.role == Role::constant;
  Layout layout = tensor.layout.value_or(constant ? target.weight_layout : target.activation_layout);
  if (layout.plain() || tensor.shape.empty()) return {};
  if (constant && !tensor.layout && tensor.shape.size() == 1) return {};
  if (layout.c0 == 0) layout.c0 = tensor.type == DataType::int8 || tensor.type == DataType::uint8 ? 32 : 16;
  return layout;
}

Shape storage_granule(const Tensor& tensor, const Target& target) {
  const Layout layout = layout_of(tensor, target);
  return layout.plain() ? Shape(tensor.shape.size(), 1) : Arrangement(tensor.shape, layout).granule();
}

Shape stripe_granule(const Tensor& tensor, const Target& target) {
  Shape granule = storage_granule(tensor, target);
  if (!granule.empty()) granule.back() = std::lcm(granule.back(), target.buffer_channels);
  return granule;
}

Shape rounded(Shape box, const Shape& granule) {
  for (int axis = 0; axis < box.size(); ++axis) box[axis] = round_up(box[axis], granule[axis]);
  return box;
}

BufferSize::BufferSize(const Tensor& tensor, const Target& target, double compression)
    : element_bytes_(element_bytes(tensor.type)),
      alignment_(target.alignment),
      compression_(tensor.role == Role::constant ? tensor.compression * compression : 1) {
  const Layout layout = layout_of(tensor, target);
  if (!layout.pads_beyond_axes()) return;
  const Arrangement arrangement(tensor.shape, layout);
  const std::int64_t whole = std::max<std::int64_t>(volume(rounded(tensor.shape, arrangement.granule())), 1);
  padded_bytes_ = std::max(arrangement.elements(), whole) * element_bytes_;
  whole_elements_ = static_cast<double>(whole);
}

Bytes whole_bytes(const Tensor& tensor, const Target& target) {
  return buffer_bytes(tensor, volume(rounded(tensor.shape, storage_granule(tensor, target))), target);
}

Sharing sharing(const Graph& graph, const Part& part, const Target& target) {
  if (part.sharing == Sharing::none || part.outputs.empty()) return Sharing::none;
  const Tensor& first = graph.tensors[part.outputs[0]];
  const Layout wanted = part.sharing == Sharing::view ? Layout{} : layout_of(first, target);
  for (const auto* operands : {&part.inputs, &part.outputs}) {
    for (const TensorId id : *operands) {
      const Tensor& tensor = graph.tensors[id];
      const bool shares =
          part.sharing == Sharing::view || (tensor.role == Role::activation && tensor.shape == first.shape);
      if (shares && layout_of(tensor, target) != wanted) return Sharing::none;
    }
  }
  return part.sharing;
}

bool rows_outermost(const Tensor& tensor, const Target& target) {
  const Layout layout = layout_of(tensor, target);
  if (layout.plain()) return true;
  const auto rows =
      std::find_if(tensor.shape.begin(), tensor.shape.end(), [](auto extent) { return extent > 1; });
  if (rows == tensor.shape.end()) return true;
  Shape row = tensor.shape;
  row[rows - tensor.shape.begin()] = 1;
  const Arrangement arrangement(tensor.shape, layout);
  return arrangement.contiguous(row) * *rows == arrangement.elements();
}

}  // namespace sluice
