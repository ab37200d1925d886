#pragma once

#include "sluice/json.h"
#include "sluice/model.h"

// Each reader honours ReadOptions::shapes. `read_model` does the rest.

namespace sluice::formats {

Model read_tflite(std::shared_ptr<const std::string> bytes, const ReadOptions& options);

Model read_part_graph(const JsonValue& root, const ReadOptions& options);

/// Throws InputError, listing the inputs, unless each of ReadOptions::shapes names one of them.
void check_shape_names(const Graph& graph, const ReadOptions& options);

}  // namespace sluice::formats
