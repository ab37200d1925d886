#pragma once

#include <cstddef>
#include <vector>

#include "sluice/shape.h"

namespace sluice {

/// Entry i is `values[order[i]]`.
template <class T>
PerAxis<T> permuted(const PerAxis<T>& values, const PerAxis<int>& order) {
  PerAxis<T> result;
  for (const int axis : order) result.push_back(values[axis]);
  return result;
}

/// The permutation that undoes this one.
PerAxis<int> inverse(const PerAxis<int>& order);

/// In elements.
Shape row_major_strides(const Shape& shape);

/// The row-major array whose element at each position is `position . strides` elements past `first`. Strides
/// may be 0 or negative, so this transposes, slices, flips and broadcasts.
std::vector<std::byte> copy_strided(const std::byte* first, int element_bytes, const Shape& shape,
                                    const Shape& strides);

}  // namespace sluice
