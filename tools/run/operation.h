#pragma once

#include "sluice/error.h"
#include "tools/run/kernel.h"

namespace sluice::kernels {

/// A part and its tensors, which `describe` has found to agree.
struct Operation {
  const Graph& graph;
  const Part& part;
  const Operator& op = part.op;

  int inputs() const { return static_cast<int>(part.inputs.size()); }
  const Tensor& input(int i = 0) const { return graph.tensors[part.inputs[i]]; }
  const Tensor& output(int i = 0) const { return graph.tensors[part.outputs[i]]; }
};

/// Refuses the part, unless the condition holds.
template <class... Pieces>
void require(bool condition, const Pieces&... reason) {
  if (!condition) throw InputError(reason...);
}

/// The kernel of this name that computes in this type, without parameters.
Kernel find_kernel(std::string_view name, DataType type);

/// Refuses the part unless one family of kernels serves both types.
void require_alike(DataType input, DataType output);

/// Refuses the part unless the tensor is a constant whose values are known.
void require_values(const Tensor& tensor);

/// The kernel of this name for two inputs and a result that one family of kernels serves.
Kernel find_two_input_kernel(std::string_view name, const Operation& operation);

sl_window window_of(const Window& window, int axis);

// Each throws InputError, saying why there is no kernel.
Kernel prepare_filter(const Operation& operation);
Kernel prepare_matmul(const Operation& operation);
Kernel prepare_pool(const Operation& operation);
Kernel prepare_reduction(const Operation& operation);
Kernel prepare_binary(const Operation& operation);
Kernel prepare_unary(const Operation& operation);
Kernel prepare_softmax(const Operation& operation);
Kernel prepare_normalize(const Operation& operation);
Kernel prepare_local_response(const Operation& operation);
Kernel prepare_bilinear(const Operation& operation);
Kernel prepare_gather(const Operation& operation);
Kernel prepare_move(const Operation& operation);

/// For an elementwise part on plain numbers that no family of kernels takes, such as masks and indices.
std::optional<Kernel> prepare_scalar(const Operation& operation);

/// For kernels::move: each element to the same position, through the table.
Kernel through_table(const Operation& operation, std::vector<std::byte> table);

}  // namespace sluice::kernels
