#include <cmath>

#include "sluice/cost_model.h"
#include "sluice/target.h"

namespace sluice {
namespace {

/// A part that costs the same whatever its stripes.
class FlatCost : public PartCost {
 public:
  explicit FlatCost(Rates rates) : rates_(std::move(rates)) {}
  Rates rates(const Shape&) const override { return rates_; }
  Rates least_rates() const override { return rates_; }

 private:
  Rates rates_;
};

/// The bytes of a block that lie side by side: its last axis, times the one before if the last is whole.
Bytes contiguous_bytes(const Shape& block, const Tensor& tensor) {
  const auto rank = block.size();
  if (rank == 0 || rank != tensor.shape.size()) return Traffic{}.contiguous;
  Bytes bytes = block.back() * element_bytes(tensor.type);
  if (rank > 1 && block.back() >= tensor.shape.back()) bytes *= std::min(block[rank - 2], max_extent >> 24);
  return bytes;
}

class TableCost : public PartCost {
 public:
  TableCost(const Graph& graph, const Part& part, const Target& target)
      : graph_(graph),
        part_(part),
        table_(*part.blocks),
        step_cycles_(static_cast<double>(target.step_cycles)) {
    const double reduced =
        part.reduction ? static_cast<double>(std::max<Bytes>(part.reduction->extent, 1)) : 1;
    for (const Block& block : table_.blocks) {
      double elements = reduced;
      for (const std::int64_t extent : block.output) elements *= static_cast<double>(extent);
      cycles_per_element_.push_back(static_cast<double>(std::max(block.compute_cycles, block.output_cycles)) /
                                    elements);
    }
  }

  Rates rates(const Shape& stripe) const override {
    const Reader input(*this, 0, stripe);
    const Reader weights(*this, table_.weight_input, stripe);
    const int rank = static_cast<int>(table_.blocks[0].output.size());
    std::size_t best = 0;
    double least = std::numeric_limits<double>::infinity();
    double input_passes = 1;
    double weight_passes = 1;
    for (std::size_t b = 0; b < table_.blocks.size(); ++b) {
      double of_input = static_cast<double>(table_.subkernels);
      double of_weights = 1;
      for (int axis = 0; axis < rank; ++axis) {
        const std::int64_t size = table_.blocks[b].output[axis];
        if (stripe[axis] <= size) continue;
        const auto seams = static_cast<double>((stripe[axis] - 1) / size);
        of_input *= 1 + seams * input.reread[axis];
        of_weights *= 1 + seams * weights.reread[axis];
      }
      const double bytes = of_input * input.bytes + of_weights * weights.bytes;
      if (bytes < least) {
        least = bytes;
        best = b;
        input_passes = of_input;
        weight_passes = of_weights;
      }
    }
    const Block& block = table_.blocks[best];
    Rates rates{block.output, cycles_per_element_[best], step_cycles_};
    rates.inputs.resize(part_.inputs.size());
    rates.inputs[0] = {input_passes, contiguous_bytes(block.input, graph_.tensors[part_.inputs[0]])};
    if (table_.weight_input >= 0) rates.inputs[table_.weight_input] = {weight_passes};
    rates.output = {1, contiguous_bytes(block.output, graph_.tensors[part_.outputs[0]])};
    return rates;
  }

  Rates least_rates() const override {
    Rates rates{{}, *std::min_element(cycles_per_element_.begin(), cycles_per_element_.end()), step_cycles_};
    rates.inputs.resize(part_.inputs.size());
    rates.output = {1};
    return rates;
  }

  Shape quantum() const override { return table_.quantum; }

 private:
  /// What a stripe reads of one input, and the share of it that each seam between blocks reads again.
  struct Reader {
    Reader(const TableCost& cost, int input, const Shape& stripe) : reread(stripe.size(), 1.0) {
      if (input < 0) return;
      const Tensor& tensor = cost.graph_.tensors[cost.part_.inputs[input]];
      bytes = element_bytes(tensor.type) * tensor.compression;
      for (int axis = 0; axis < tensor.shape.size(); ++axis) {
        const AxisMap map = cost.part_.stripeable() ? cost.part_.propagators[input][axis] : AxisMap{};
        if (map.axis == AxisMap::whole) {
          bytes *= static_cast<double>(tensor.shape[axis]);
          continue;
        }
        const auto window = static_cast<double>(std::max<std::int64_t>(map({0, stripe[map.axis]}).size(), 1));
        const std::int64_t overlap = std::max<std::int64_t>(map({0, 1}).end - map({1, 2}).begin, 0);
        bytes *= std::min(window, static_cast<double>(tensor.shape[axis]));
        reread[map.axis] = static_cast<double>(overlap) / window;
      }
    }

    double bytes = 0;
    PerAxis<double> reread;
  };

  const Graph& graph_;
  const Part& part_;
  const BlockTable& table_;
  double step_cycles_;
  std::vector<double> cycles_per_element_;
};

}  // namespace

std::unique_ptr<PartCost> BlockTableModel::cost(const Graph& graph, const Part& part,
                                                const Target& target) const {
  if (!part.blocks) {
    Rates rates{{}, 1, static_cast<double>(target.step_cycles)};
    rates.inputs.resize(part.inputs.size());
    rates.output = {1};
    return std::make_unique<FlatCost>(rates);
  }
  if (part.blocks->blocks.empty()) return std::make_unique<FlatCost>(Rates{});
  return std::make_unique<TableCost>(graph, part, target);
}

}  // namespace sluice
