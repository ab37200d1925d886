#pragma once

#include "sluice/target.h"

namespace sluice {

/// The tensor's own layout, or else the target's for its role, with c0 settled. The target's leaves alone
/// constants of one axis, such as a bias.
Layout layout_of(const Tensor& tensor, const Target& target);

/// The multiples that a buffer's extents are rounded up to, per axis of the tensor.
Shape storage_granule(const Tensor& tensor, const Target& target);

/// The same for a rolling or recompute buffer.
Shape stripe_granule(const Tensor& tensor, const Target& target);

/// The extents of a buffer that holds a box of this shape.
Shape rounded(Shape box, const Shape& granule);

/// Gives the aligned bytes of a tensor's buffer from its elements, as counted after rounding.
class BufferSize {
 public:
  BufferSize() = default;
  /// `compression` is the cost model's.
  BufferSize(const Tensor& tensor, const Target& target, double compression = 1);

  Bytes operator()(std::int64_t elements) const {
    Bytes bytes = elements * element_bytes_;
    if (padded_bytes_ > 0) bytes = scaled(padded_bytes_, static_cast<double>(elements) / whole_elements_);
    return round_up(compression_ == 1 ? bytes : scaled(bytes, compression_), alignment_);
  }

 private:
  static Bytes scaled(Bytes bytes, double ratio) {
    const double exact = static_cast<double>(bytes) * ratio;
    const auto whole = static_cast<Bytes>(exact);
    return whole + static_cast<Bytes>(static_cast<double>(whole) < exact);
  }

  Bytes element_bytes_ = 1;
  Bytes alignment_ = 1;
  double compression_ = 1;
  // Where a layout pads more than its axes account for, each element takes its share of the whole.
  Bytes padded_bytes_ = 0;
  double whole_elements_ = 1;
};

inline Bytes buffer_bytes(const Tensor& tensor, std::int64_t elements, const Target& target,
                          double compression = 1) {
  return BufferSize(tensor, target, compression)(elements);
}

/// The aligned bytes of the whole tensor.
Bytes whole_bytes(const Tensor& tensor, const Target& target);

/// What the layouts of its tensors leave of Part::sharing.
Sharing sharing(const Graph& graph, const Part& part, const Target& target);

/// Whether each row (a position on the first axis longer than 1) is one span of bytes, after the row before.
bool rows_outermost(const Tensor& tensor, const Target& target);

/// The cost model's cost of the part, with what its kernel and its tensors' layouts add: stripes round up to
/// whole blocks, padding moves with the data, and bursts end where a box stops being contiguous.
std::unique_ptr<PartCost> part_cost(const Graph& graph, const Part& part, const Target& target);

}  // namespace sluice
