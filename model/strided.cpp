#include "sluice/strided.h"

#include <cstring>

namespace sluice {
namespace {

template <int size>
void copy_elements(std::byte* to, const std::byte* from, std::int64_t count, Bytes stride) {
  for (std::int64_t i = 0; i < count; ++i) std::memcpy(to + i * size, from + i * stride, size);
}

void copy_row(std::byte* to, const std::byte* from, std::int64_t count, std::int64_t stride, int size) {
  if (stride == 1) {
    std::memcpy(to, from, count * size);
  } else if (size == 1) {
    copy_elements<1>(to, from, count, stride);
  } else if (size == 4) {
    copy_elements<4>(to, from, count, stride * 4);
  } else {
    for (std::int64_t i = 0; i < count; ++i) std::memcpy(to + i * size, from + i * stride * size, size);
  }
}

}  // namespace

PerAxis<int> inverse(const PerAxis<int>& order) {
  PerAxis<int> result(order.size());
  for (int i = 0; i < order.size(); ++i) result[order[i]] = i;
  return result;
}

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (int axis = static_cast<int>(shape.size()) - 1; axis > 0; --axis) {
    strides[axis - 1] = strides[axis] * shape[axis];
  }
  return strides;
}

std::vector<std::byte> copy_strided(const std::byte* first, int element_bytes, const Shape& shape,
                                    const Shape& strides) {
  std::vector<std::byte> result(volume(shape) * element_bytes);
  // Axes of one position would only make the rows short.
  int last = static_cast<int>(shape.size()) - 1;
  while (last >= 0 && shape[last] == 1) --last;
  const std::int64_t count = last < 0 ? 1 : shape[last];
  Shape position(shape.size(), 0);
  std::int64_t offset = 0;
  for (std::size_t done = 0; done < result.size(); done += count * element_bytes) {
    copy_row(&result[done], first + offset * element_bytes, count, last < 0 ? 1 : strides[last],
             element_bytes);
    for (int axis = last - 1; axis >= 0; --axis) {
      offset += strides[axis];
      if (++position[axis] < shape[axis]) break;
      offset -= strides[axis] * shape[axis];
      position[axis] = 0;
    }
  }
  return result;
}

}  // namespace sluice
