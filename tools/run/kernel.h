#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sluice/graph.h"

extern "C" {
#include "tools/run/kernels/family.h"
#include "tools/run/kernels/params.h"
}

namespace sluice::kernels {

/// Kernels index with 32 bits.
inline constexpr std::int64_t max_elements = std::int64_t{1} << 30;

/// An array that a kernel's parameters point to.
struct Table {
  std::string_view role;  ///< Such as "weights".
  DataType type = DataType::uint8;
  Contents contents;
};

/// A part, ready for the executor to call or for firmware to be written from.
struct Kernel {
  std::string_view name;  ///< The function sl_NAME, of kernels/NAME.h.
  sl_kernel function = nullptr;
  DataType type = DataType::int8;  ///< What it computes in.
  std::variant<std::monostate, sl_filter_params, sl_matmul_params, sl_reduce_params, sl_binary_params,
               sl_softmax_params, sl_bilinear_params, sl_move_params, sl_lookup_params, sl_quantize_params,
               sl_unary_params, sl_normalize_params, sl_scalar_params, sl_local_response_params>
      params;
  /// It takes views of this many of the part's inputs. The others are constants, held in `tables`.
  int inputs = 1;
  /// The axis of input 0 that a streamed reduction moves along.
  std::optional<int> streamed_axis;
  std::vector<Table> tables;
  std::shared_ptr<const std::vector<sl_piece>> pieces;

  template <class T>
  const T* keep(std::string_view role, DataType type, std::vector<T> values) {
    const auto owner = std::make_shared<const std::vector<T>>(std::move(values));
    tables.push_back({role, type, {std::as_bytes(std::span(*owner)), owner}});
    return owner->data();
  }

  void operator()(const sl_step& step) const {
    std::visit([&](const auto& held) { function(&held, &step); }, params);
  }
};

/// The kernels that are wanted. Firmware gets those that compute in 8 bits, or only move elements.
enum class Families { all, eight_bit };

/// One kernel per part. Throws InputError that starts with `refusal`, and lists every operation that has
/// none.
std::vector<Kernel> prepare(const Graph& graph, Families families, std::string_view refusal);

/// A tensor in a buffer of this shape.
sl_layout layout_of(const Tensor& tensor, const Shape& buffer);

/// A streamed reduction's partial results in a buffer of this shape.
sl_layout sums_layout(const Graph& graph, const Part& part, const Shape& buffer);

/// The first axes of a box, or a scalar's one position.
sl_box box_of(const Box& box, int rank);

}  // namespace sluice::kernels
