#include "sluice/storage.h"

#include <cmath>
#include <numeric>

namespace sluice {

Shape storage_granule(const Tensor& tensor, const Target& /*target*/) {
  return Shape(tensor.shape.size(), 1);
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

Bytes buffer_bytes(const Tensor& tensor, std::int64_t elements, const Target& target, double compression) {
  Bytes bytes = elements * element_bytes(tensor.type);
  if (const double ratio = tensor.compression * compression; tensor.role == Role::constant && ratio != 1) {
    bytes = static_cast<Bytes>(std::ceil(static_cast<double>(bytes) * ratio));
  }
  return round_up(bytes, target.alignment);
}

Bytes whole_bytes(const Tensor& tensor, const Target& target) {
  return buffer_bytes(tensor, volume(rounded(tensor.shape, storage_granule(tensor, target))), target);
}

}  // namespace sluice
