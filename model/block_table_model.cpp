#include <cmath>

#include "sluice/cost_model.h"
#include "sluice/target.h"

namespace sluice {
namespace {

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
    cycles_per_element_.reserve(table_.blocks.size());
    for (const Block& block : table_.blocks) {
      double elements = reduced;
      for (const std::int64_t extent : block.output) elements *= static_cast<double>(extent);
      cycles_per_element_.push_back(static_cast<double>(std::max(block.compute_cycles, block.output_cycles)) /
                                    elements);
    }
    rank_ = static_cast<int>(table_.blocks[0].output.size());
    inverse_sizes_.reserve(rank_ * table_.blocks.size());
    least_sizes_ = table_.blocks[0].output;
    for (int axis = 0; axis < rank_; ++axis) {
      for (const Block& block : table_.blocks)
        least_sizes_[axis] = std::min(least_sizes_[axis], block.output[axis]);
      for (const Block& block : table_.blocks)
        inverse_sizes_.push_back(1 / static_cast<double>(block.output[axis]));
    }
  }

  Rates rates(const Shape& stripe) const override {
    const Reader input(*this, 0, stripe);
    const Reader weights(*this, table_.weight_input, stripe);
    struct Passes {
      double input;
      double weights;
    };
    const std::size_t count = table_.blocks.size();
    boost::container::small_vector<Passes, 64> passes(count, {static_cast<double>(table_.subkernels), 1});
    for (int axis = 0; axis < rank_; ++axis) {
      if (stripe[axis] <= least_sizes_[axis] || (input.reread[axis] == 0 && weights.reread[axis] == 0))
        continue;
      const double middle_of_last = static_cast<double>(stripe[axis]) - 0.5;
      const double* inverse_sizes = &inverse_sizes_[axis * count];
      for (std::size_t b = 0; b < count; ++b) {
        const auto seams = static_cast<double>(static_cast<std::int64_t>(middle_of_last * inverse_sizes[b]));
        passes[b].input *= 1 + seams * input.reread[axis];
        passes[b].weights *= 1 + seams * weights.reread[axis];
      }
    }
    std::size_t best = 0;
    double least = std::numeric_limits<double>::infinity();
    for (std::size_t b = 0; b < count; ++b) {
      const double bytes = passes[b].input * input.bytes + passes[b].weights * weights.bytes;
      best = bytes < least ? b : best;
      least = std::min(least, bytes);
    }
    const auto [input_passes, weight_passes] = passes[best];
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
        const std::int64_t overlap = map({0, 1}).end - map({1, 2}).begin;
        bytes *= std::min(window, static_cast<double>(tensor.shape[axis]));
        reread[map.axis] = overlap > 0 ? static_cast<double>(overlap) / window : 0;
      }
    }

    double bytes = 0;
    PerAxis<double> reread;
  };

  const Graph& graph_;
  const Part& part_;
  const BlockTable& table_;
  double step_cycles_;
  int rank_ = 0;
  Shape least_sizes_;
  std::vector<double> cycles_per_element_;
  std::vector<double> inverse_sizes_;  ///< By axis, then by block.
};

}  // namespace

std::unique_ptr<PartCost> BlockTableModel::cost(const Graph& graph, const Part& part,
                                                const Target& target) const {
  if (!part.blocks) return std::make_unique<UniformCost>(single_pass_rates(part, target, 1));
  if (part.blocks->blocks.empty()) return std::make_unique<UniformCost>(Rates{});
  return std::make_unique<TableCost>(graph, part, target);
}

}  // namespace sluice
