#pragma once

#include <span>
#include <vector>

#include "sluice/graph.h"

namespace sluice {

/// What a set of parts keeps in a device's memory. Tensors that stay inside the set are not counted: they
/// are in its schedule's arena. State is an input where it is read and an output where it is written.
struct Footprint {
  Bytes inputs = 0;
  Bytes outputs = 0;
  Bytes constants = 0;
  Bytes peer_inputs = 0;  ///< The share of `inputs` that other parts make.
  Bytes deferred = 0;     ///< The share of `constants` that has no contents yet.
  int input_count = 0;
  int output_count = 0;

  /// With this many requests in flight.
  Bytes total(int contexts = 1) const;
  bool operator==(const Footprint&) const = default;
};

/// The footprint of a set that grows part by part, in any order. The graph must outlive it.
class FootprintTally {
 public:
  explicit FootprintTally(const Graph& graph);

  /// The part must not be in the set yet.
  void add(PartId part);
  /// The part must be in the set.
  void remove(PartId part);
  void clear();
  const Footprint& footprint() const { return footprint_; }

  /// Starts afresh with these parts.
  const Footprint& of(std::span<const PartId> parts);

  /// The bytes that a tensor counts for: as it is stored on no particular target.
  Bytes bytes(TensorId tensor) const { return entries_[tensor].bytes; }

 private:
  struct Entry {
    Bytes bytes = 0;
    Role role = Role::activation;
    bool deferred = false;
    bool made = false;  ///< By any part.
    int readers = 0;    ///< Operands of any part, and one more if the caller wants it.
    int inner_readers = 0;
    int inner_writers = 0;

    bool is_input() const;
    bool is_output() const;
  };

  void count(const Entry& entry, int sign);
  void change(PartId part, int sign);

  const Graph* graph_;
  std::vector<Entry> entries_;
  std::vector<TensorId> touched_;
  Footprint footprint_;
};

/// A device as three speeds, of which the slowest sets each part's time.
struct Roofline {
  double peak_ops = 1;        ///< Operations a cycle. A multiply-accumulate is two.
  double dram_bandwidth = 1;  ///< Bytes a cycle.
  double sram_bandwidth = 1;
  Bytes sram_capacity = 0;  ///< A larger operand is in DRAM.
};

/// Multiplications and additions, for convolutions and matrix products. Other parts have none.
double operation_count(const Graph& graph, const Part& part);

/// max(operations, DRAM traffic, SRAM traffic), each over its speed. A lookup reads only the rows that it
/// is asked for, always from DRAM.
double roofline_cycles(const Graph& graph, const Part& part, const Roofline& roofline);

}  // namespace sluice
