#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sluice/schedule.h"

namespace sluice {

/// A schedule as C99 that needs no heap, no library and no mutable global.
struct Firmware {
  struct File {
    std::string name;
    std::string text;
  };

  /// PREFIX.h is the interface. PREFIX.c and PREFIX_weights.c are to be compiled.
  std::vector<File> files;
  Bytes constant_bytes = 0;  ///< Weights, biases, scales and tables: what PREFIX_weights.c takes of flash.
};

/// Throws InputError, listing every operator and tensor at fault, unless firmware can be made of the graph.
void check_emittable(const Graph& graph);

/// A prefix for symbols and files that is as close to `name` as is safe.
std::string symbol_prefix(std::string_view name);

/// Whether firmware would ask for the rows of each external input in order, and for none twice.
bool reads_rows_once(const Schedule& schedule);

/// Lets the parts that read external inputs be striped by rows alone. Most plans of the result read rows
/// once.
Graph striped_by_input_rows(Graph graph);

/// Lowers the schedule's loop nests. Throws InputError as check_emittable does, or if the prefix is not safe.
Firmware emit_firmware(const Schedule& schedule, std::string_view prefix);

}  // namespace sluice
