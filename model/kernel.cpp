#include "sluice/kernel.h"

namespace sluice {

const Kernel* choose_kernel(std::span<const Kernel> kernels, const Part& part) {
  const Kernel* first = nullptr;
  for (const Kernel& kernel : kernels) {
    if (kernel.operation != to_string(part.op.kind) && kernel.operation != part.op.name) continue;
    if (kernel.dynamic || !part.dynamic) return &kernel;
    if (first == nullptr) first = &kernel;
  }
  return first;
}

}  // namespace sluice
