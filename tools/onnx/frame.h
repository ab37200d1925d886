#pragma once

#include "sluice/shape.h"

namespace sluice::from_onnx {

/// Where the axes that ONNX sees lie in a stored tensor. An NCHW image stored as NHWC is {0, 3, 1, 2}.
/// Stored axes that are left over have one position.
struct Frame {
  PerAxis<int> axes;
  int rank = 0;  ///< Of the stored tensor.

  /// Stored as ONNX orders it.
  static Frame plain(int rank);
  /// Channels last. A signal of rank 3 becomes an image that is one column wide.
  static Frame image(int rank);

  /// From a value per axis of ONNX's to one per stored axis.
  Shape place(const Shape& values, std::int64_t fill = 1) const;
  /// The stored axes, ascending.
  PerAxis<int> place_axes(const PerAxis<int>& some) const;
  /// The same order, with no axes left over.
  Frame tight() const;
  /// Drops some of ONNX's axes.
  Frame without(const PerAxis<int>& dropped) const;
  /// Keeps the last `count` of ONNX's axes, as a broadcast does.
  Frame last(int count) const { return {{axes.end() - count, axes.end()}, rank}; }

  bool operator==(const Frame&) const = default;
};

}  // namespace sluice::from_onnx
