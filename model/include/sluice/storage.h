#pragma once

#include "sluice/target.h"

namespace sluice {

/// The multiples that a buffer's extents are rounded up to, per axis of the tensor.
Shape storage_granule(const Tensor& tensor, const Target& target);

/// The same for a rolling or recompute buffer.
Shape stripe_granule(const Tensor& tensor, const Target& target);

/// The extents of a buffer that holds a box of this shape.
Shape rounded(Shape box, const Shape& granule);

/// The aligned bytes of a buffer for this many elements, as counted after rounding. `compression` is the
/// cost model's.
Bytes buffer_bytes(const Tensor& tensor, std::int64_t elements, const Target& target, double compression = 1);

/// The aligned bytes of the whole tensor.
Bytes whole_bytes(const Tensor& tensor, const Target& target);

}  // namespace sluice
