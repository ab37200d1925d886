#include "sluice/footprint.h"

#include "sluice/lookups.h"
#include "sluice/storage.h"

namespace sluice {
namespace {

/// As it is stored on no particular target.
Bytes stored_bytes(const Tensor& tensor) {
  static const Target plain;
  return whole_bytes(tensor, plain);
}

}  // namespace

Bytes Footprint::total(int contexts) const {
  if (contexts <= 0) return constants;
  return std::min(inputs + outputs, unlimited / contexts) * contexts + constants;
}

bool FootprintTally::Entry::is_input() const {
  return inner_readers > 0 && (role == Role::state || (role == Role::activation && inner_writers == 0));
}

bool FootprintTally::Entry::is_output() const {
  return inner_writers > 0 && (role == Role::state || readers > inner_readers);
}

FootprintTally::FootprintTally(const Graph& graph) : graph_(&graph) {
  entries_.reserve(graph.tensors.size());
  for (const Tensor& tensor : graph.tensors) {
    entries_.push_back({.bytes = stored_bytes(tensor),
                        .role = tensor.role,
                        .deferred = tensor.contents.bytes.empty(),
                        .readers = tensor.kept});
  }
  for (const TensorId id : graph.outputs) ++entries_[id].readers;
  for (const Part& part : graph.parts) {
    for (const TensorId id : part.inputs) ++entries_[id].readers;
    for (const TensorId id : part.outputs) entries_[id].made = entries_[id].role == Role::activation;
  }
}

void FootprintTally::count(const Entry& entry, int sign) {
  const Bytes bytes = sign * entry.bytes;
  if (entry.role == Role::constant && entry.inner_readers > 0) {
    footprint_.constants += bytes;
    if (entry.deferred) footprint_.deferred += bytes;
  }
  if (entry.is_input()) {
    footprint_.inputs += bytes;
    footprint_.input_count += sign;
    if (entry.made) footprint_.peer_inputs += bytes;
  }
  if (entry.is_output()) {
    footprint_.outputs += bytes;
    footprint_.output_count += sign;
  }
}

void FootprintTally::change(PartId part, int sign) {
  const auto touch = [&](TensorId id, int Entry::*users) {
    Entry& entry = entries_[id];
    if (entry.inner_readers == 0 && entry.inner_writers == 0) {
      touched_.push_back(id);
    } else {
      count(entry, -1);
    }
    entry.*users += sign;
    count(entry, 1);
  };
  for (const TensorId id : graph_->parts[part].inputs) touch(id, &Entry::inner_readers);
  for (const TensorId id : graph_->parts[part].outputs) touch(id, &Entry::inner_writers);
}

void FootprintTally::add(PartId part) { change(part, 1); }
void FootprintTally::remove(PartId part) { change(part, -1); }

void FootprintTally::clear() {
  for (const TensorId id : touched_) {
    entries_[id].inner_readers = 0;
    entries_[id].inner_writers = 0;
  }
  touched_.clear();
  footprint_ = {};
}

const Footprint& FootprintTally::of(std::span<const PartId> parts) {
  clear();
  for (const PartId part : parts) add(part);
  return footprint_;
}

double operation_count(const Graph& graph, const Part& part) {
  if (part.inputs.size() < 2 || part.outputs.empty()) return 0;
  const Shape& input = graph.tensors[part.inputs[0]].shape;
  const Shape& weights = graph.tensors[part.inputs[1]].shape;
  const Shape& output = graph.tensors[part.outputs[0]].shape;
  if (input.empty() || weights.empty() || output.empty()) return 0;
  // Each of `positions` elements meets the weights of one of `channels` channels.
  const auto products = [&](const Shape& positions, std::int64_t channels) {
    return 2 * static_cast<double>(volume(positions)) * static_cast<double>(volume(weights)) /
           static_cast<double>(std::max<std::int64_t>(channels, 1));
  };
  switch (part.op.kind) {
    case Op::conv2d:
    case Op::fully_connected:
      return products(output, weights.front());
    case Op::depthwise_conv2d:
      return products(output, weights.back());
    case Op::transposed_conv2d:
      return products(input, input.back());
    case Op::batch_matmul: {
      const bool swapped = input.size() > 1 && std::count(part.op.axes.begin(), part.op.axes.end(), 0) > 0;
      return 2 * static_cast<double>(volume(output)) * static_cast<double>(input[input.size() - 1 - swapped]);
    }
    default:
      return 0;
  }
}

double roofline_cycles(const Graph& graph, const Part& part, const Roofline& roofline) {
  const std::optional<Lookup> lookup = as_lookup(graph, part);
  double dram = 0;
  double sram = 0;
  const auto move = [&](TensorId id, bool always_near) {
    const Bytes bytes = stored_bytes(graph.tensors[id]);
    if (lookup && id == lookup->table) {
      dram += static_cast<double>(volume(graph.tensors[lookup->indices].shape)) * static_cast<double>(bytes) /
              static_cast<double>(std::max<std::int64_t>(lookup->rows, 1));
    } else {
      (always_near || bytes <= roofline.sram_capacity ? sram : dram) += static_cast<double>(bytes);
    }
  };
  for (const TensorId id : part.inputs) move(id, lookup.has_value());
  for (const TensorId id : part.outputs) move(id, false);
  const auto over = [](double amount, double speed) { return amount / std::max(speed, 1e-6); };
  return std::max({over(operation_count(graph, part), roofline.peak_ops), over(dram, roofline.dram_bandwidth),
                   over(sram, roofline.sram_bandwidth)});
}

}  // namespace sluice
