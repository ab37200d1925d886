#pragma once

#include <string_view>
#include <vector>

#include "sluice/generic_model.h"
#include "sluice/target.h"

namespace sluice {

namespace npu {
struct Accelerator;
}

/// The costs of one Arm Ethos-U accelerator. Parts that it cannot run are costed on a Cortex-M55.
///
/// A table activation is free if it can be fused with the part before it in the graph, so parts that look
/// alike may differ in cost.
class EthosUModel : public CostModel {
 public:
  /// Takes Vela's name, such as "ethos-u55-256". Throws InputError, listing the valid ones, for any other.
  explicit EthosUModel(std::string_view accelerator);

  std::unique_ptr<PartCost> cost(const Graph& graph, const Part& part, const Target& target) const override;

  std::string_view accelerator() const;
  /// The bytes that one of its AXI ports moves in a cycle.
  int port_bytes() const;

 private:
  const npu::Accelerator& accelerator_;
  GenericModel host_;
};

/// "ethos-u55-32" to "ethos-u65-512".
std::vector<std::string_view> ethos_u_accelerators();

/// An accelerator that shares SRAM with its host, and reads constants through its second port. The memories
/// are those of Vela's Ethos_U55_High_End_Embedded or Ethos_U65_High_End.
Target ethos_u(std::string_view accelerator);

/// The same, by multiply-accumulates a cycle: 32, 64, 128 or 256 for the U55, and 256 or 512 for the U65.
Target ethos_u55(int macs);
Target ethos_u65(int macs);

}  // namespace sluice
