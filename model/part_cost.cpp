#include <numeric>

#include "sluice/error.h"
#include "sluice/kernel.h"
#include "sluice/storage.h"

namespace sluice {
namespace {

/// An operand that has a layout.
struct LaidOut {
  int input = 0;  ///< -1 for the output.
  const Tensor* tensor = nullptr;
  Arrangement arrangement;
  Shape granule;
};

class DeviceCost final : public PartCost {
 public:
  DeviceCost(std::unique_ptr<PartCost> plain, const Graph& graph, const Part& part,
             std::vector<LaidOut> operands, double cycle_factor)
      : plain_(std::move(plain)),
        graph_(graph),
        part_(part),
        operands_(std::move(operands)),
        cycle_factor_(cycle_factor) {}

  Rates rates(const Shape& stripe) const override {
    Rates rates = scaled(plain_->rates(stripe));
    for (const LaidOut& operand : operands_) {
      if (operand.input >= std::ssize(rates.inputs)) continue;
      Traffic& traffic = operand.input < 0 ? rates.output : rates.inputs[operand.input];
      const Shape box = box_of(operand, stripe);
      if (volume(box) == 0) continue;
      traffic.passes *=
          static_cast<double>(volume(rounded(box, operand.granule))) / static_cast<double>(volume(box));
      traffic.contiguous = operand.arrangement.contiguous(box) * element_bytes(operand.tensor->type);
    }
    return rates;
  }

  Rates least_rates() const override { return scaled(plain_->least_rates()); }

  Shape quantum() const override {
    Shape quantum = plain_->quantum();
    quantum.resize(graph_.space(part_).size(), 1);
    const auto widen = [&](int axis, std::int64_t multiple) {
      quantum[axis] = std::lcm(std::max<std::int64_t>(quantum[axis], 1), multiple);
    };
    for (const LaidOut& operand : operands_) {
      for (int axis = 0; axis < operand.granule.size(); ++axis) {
        if (operand.input < 0) {
          widen(axis, operand.granule[axis]);
        } else if (part_.stripeable() && operand.tensor->role != Role::constant) {
          // An axis that passes straight through is cut where the input's blocks end, too.
          const AxisMap& map = part_.propagators[operand.input][axis];
          if (map.axis != AxisMap::whole && map == AxisMap{map.axis}) widen(map.axis, operand.granule[axis]);
        }
      }
    }
    return quantum;
  }

  bool allows(const Shape& stripe) const override { return plain_->allows(stripe); }
  double compression(int input) const override { return plain_->compression(input); }
  Bytes scratch() const override { return plain_->scratch(); }
  bool native() const override { return plain_->native(); }

 private:
  Rates scaled(Rates rates) const {
    rates.cycles_per_element *= cycle_factor_;
    return rates;
  }

  /// What a step of this stripe touches of the operand.
  Shape box_of(const LaidOut& operand, const Shape& stripe) const {
    const Shape& whole = operand.tensor->shape;
    Shape box = operand.input < 0 ? stripe : shape_of(graph_.needed(part_, operand.input, whole_box(stripe)));
    box.resize(whole.size());
    for (int axis = 0; axis < box.size(); ++axis) box[axis] = std::min(box[axis], whole[axis]);
    return box;
  }

  std::unique_ptr<PartCost> plain_;
  const Graph& graph_;
  const Part& part_;
  std::vector<LaidOut> operands_;
  double cycle_factor_;
};

}  // namespace

std::unique_ptr<PartCost> part_cost(const Graph& graph, const Part& part, const Target& target) {
  std::unique_ptr<PartCost> cost = target.cost_model->cost(graph, part, target);
  if (!cost) throw InputError("part '", part.name, "': the cost model gave no cost");
  std::vector<LaidOut> operands;
  for (int input = part.outputs.empty() ? 0 : -1; input < std::ssize(part.inputs); ++input) {
    const Tensor& tensor = graph.tensors[input < 0 ? part.outputs[0] : part.inputs[input]];
    const Layout layout = layout_of(tensor, target);
    if (layout.plain()) continue;
    const Arrangement arrangement(tensor.shape, layout);
    operands.push_back({input, &tensor, arrangement, arrangement.granule()});
  }
  const Kernel* kernel = choose_kernel(target.kernels, part);
  if (operands.empty() && kernel == nullptr) return cost;
  return std::make_unique<DeviceCost>(std::move(cost), graph, part, std::move(operands),
                                      kernel ? kernel->cycle_factor : 1);
}

}  // namespace sluice
