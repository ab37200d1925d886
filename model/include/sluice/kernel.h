#pragma once

#include <span>
#include <string>

#include "sluice/graph.h"

namespace sluice {

/// One of a target's implementations of an operation.
struct Kernel {
  std::string operation;  ///< An Op, such as "conv2d", or what the source model calls it.
  std::string name;
  bool dynamic = false;     ///< It takes its shapes at run time.
  double cycle_factor = 1;  ///< On the compute cycles that the cost model gives.
};

/// Of those for the part's operation, a static part gets the first, and a dynamic part the first that is
/// dynamic. Failing that it gets the first, which must then be built for each actual shape. Null if none is
/// for the operation.
const Kernel* choose_kernel(std::span<const Kernel> kernels, const Part& part);

}  // namespace sluice
