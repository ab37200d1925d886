#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sluice/layout.h"

namespace sluice {

/// An index into Graph::tensors.
using TensorId = int;

enum class DataType {
  boolean,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
};

int element_bytes(DataType type);
std::string_view to_string(DataType type);

enum class Role {
  activation,  ///< A graph input, or made by one part.
  constant,    ///< Known before the first run.
  state,       ///< Keeps its value from run to run, so its bytes are never shared.
};

/// real = scale * (stored - zero_point). One entry for the tensor, one per position on `axis`, or none.
struct Quantization {
  std::vector<float> scales;
  std::vector<std::int64_t> zero_points;
  int axis = 0;

  bool operator==(const Quantization&) const = default;
};

/// A constant's elements, row-major and perhaps unaligned. Planning does not need them.
struct Contents {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;  ///< Keeps `bytes` alive; null if the host does.
};

struct Tensor {
  std::string name;
  Shape shape;
  DataType type = DataType::int8;
  Role role = Role::activation;
  std::vector<std::string> homes;  ///< The regions where it may live whole. Empty leaves it to the target.
  double compression = 1;          ///< A constant's stored bytes per plain byte.
  bool kept = false;               ///< Its bytes survive to the end of the run.
  /// The caller owns this graph input or output. It is copied stripe by stripe and takes no room whole.
  bool external = false;
  Quantization quantization;
  Contents contents;
  std::int64_t host_id = -1;     ///< Carried along, never read.
  std::optional<Layout> layout;  ///< None leaves it to the target.
  /// For a graph input or output that the source model orders otherwise, as ONNX does its images: axis i
  /// there is axis `source_axes[i]` here. Empty if they agree.
  PerAxis<int> source_axes;
};

/// The bytes of its elements, with no rounding or compression.
Bytes plain_bytes(const Tensor& tensor);

/// The tensor's shape in the source model.
Shape source_shape(const Tensor& tensor);

/// Reorder all of a tensor's elements, from and to row-major in the source model's axes.
std::vector<std::byte> from_source_order(const Tensor& tensor, std::span<const std::byte> elements);
std::vector<std::byte> to_source_order(const Tensor& tensor, std::span<const std::byte> elements);

}  // namespace sluice
