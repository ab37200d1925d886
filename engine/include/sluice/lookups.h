#pragma once

#include <optional>
#include <vector>

#include "sluice/dataflow.h"

namespace sluice {

/// A part that reads rows of a constant table.
struct Lookup {
  TensorId table = 0;
  TensorId indices = 0;
  std::int64_t rows = 0;  ///< Of the table.
};

/// Recognises a gather from a constant, and the opaque embedding lookups, embedding bags and sparse-lengths
/// sums of TensorFlow Lite, PyTorch, Caffe2 and Glow.
std::optional<Lookup> as_lookup(const Graph& graph, const Part& part);

/// What stays with a lookup when it follows one, besides clamps, conversions, and the sums and means that
/// pool its rows.
struct Neighbours {
  bool layer_norm = false;
  bool tanh = false;
  bool concat = false;
  bool tile = false;  ///< Only of a batch of 1.
};

/// Lookups and neighbours that go to one device together.
struct LookupGroup {
  std::vector<TensorId> tables;  ///< Several if a neighbour, such as a concat, joins their lookups.
  PartSet parts;                 ///< The lookups, what follows them, and the parts that serve only these.
};

/// Disjoint groups, in the order of their first parts. Lookups in one table are in one group.
std::vector<LookupGroup> find_lookups(const Graph& graph, const Neighbours& neighbours = {});

}  // namespace sluice
