#include "engine/partition/likeness.h"

#include <boost/container_hash/hash.hpp>
#include <tuple>

namespace sluice::partitioner {
namespace {

bool alike_tensors(const Tensor& a, const Tensor& b) {
  const auto fields = [](const Tensor& t) {
    return std::tie(t.shape, t.type, t.role, t.homes, t.compression, t.kept, t.external, t.layout);
  };
  return fields(a) == fields(b);
}

bool alike_tables(const BlockTable& a, const BlockTable& b) {
  const auto fields = [](const Block& block) {
    return std::tie(block.input, block.output, block.compute_cycles, block.output_cycles);
  };
  return a.quantum == b.quantum && a.subkernels == b.subkernels && a.weight_input == b.weight_input &&
         std::ranges::equal(a.blocks, b.blocks, {}, fields, fields);
}

bool alike_parts(const Part& a, const Part& b) {
  const auto fields = [](const Part& p) {
    return std::tie(p.op, p.inputs, p.outputs, p.propagators, p.whole_axes, p.sharing, p.view_offset,
                    p.scratch, p.dynamic);
  };
  const auto reduction = [](const Part& p) {
    return p.reduction ? std::pair(p.reduction->extent, p.reduction->accumulator_bytes)
                       : std::pair<std::int64_t, int>();
  };
  return fields(a) == fields(b) && reduction(a) == reduction(b) &&
         (a.blocks && b.blocks ? alike_tables(*a.blocks, *b.blocks) : !a.blocks && !b.blocks);
}

}  // namespace

bool alike(const Graph& a, const Graph& b) {
  return a.inputs == b.inputs && a.outputs == b.outputs &&
         std::ranges::equal(a.tensors, b.tensors, alike_tensors) &&
         std::ranges::equal(a.parts, b.parts, alike_parts);
}

std::size_t likeness_hash(const Graph& graph) {
  std::size_t hash = 0;
  for (const Tensor& tensor : graph.tensors)
    boost::hash_range(hash, tensor.shape.begin(), tensor.shape.end());
  for (const Part& part : graph.parts) {
    boost::hash_combine(hash, part.op.kind);
    boost::hash_combine(hash, part.inputs);
  }
  return hash;
}

}  // namespace sluice::partitioner
