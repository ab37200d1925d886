#pragma once

#include "sluice/target.h"

namespace sluice {

/// A chip as its data sheet describes it. The rates are those that its kernels sustain.
struct Throughput {
  double macs_per_cycle = 1;            ///< On 8-bit activations. Wider integers take longer in proportion.
  double float_macs_per_cycle = 1;      ///< On floating point activations.
  double depthwise_macs_per_cycle = 1;  ///< Depthwise kernels reuse no input, so they are often slower.
  double elements_per_cycle = 1;        ///< Results written, and inputs of operators that do not multiply.
  /// What a step is rounded up to on the last axes of its output: {16} is channels, {2, 2, 8} is HWC.
  Shape quantum;

  bool operator==(const Throughput&) const = default;
};

/// Costs any operator by counting its terms. Each step moves each of its operands once.
class GenericModel : public CostModel {
 public:
  /// Throws InputError unless all figures are positive.
  explicit GenericModel(Throughput throughput);

  std::unique_ptr<PartCost> cost(const Graph& graph, const Part& part, const Target& target) const override;

  double cycles_per_element(const Graph& graph, const Part& part) const;
  const Throughput& throughput() const { return throughput_; }

 private:
  Throughput throughput_;
};

/// A Cortex-M4, M7 or M55 with activations in SRAM and constants in flash. Throws InputError for other cores.
Target cortex_m(int core);

/// One core in the style of Huawei's Ascend 310: a cube unit and 1 MiB of buffer before DDR, with activations
/// in NC1HWC0 and weights in FRACTAL_Z.
Target ascend_style();

}  // namespace sluice
