#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sluice/order.h"
#include "sluice/tflite.h"

namespace sluice::tflite {

/// The offset of a tensor that TFLite Micro places itself, or that needs no room.
inline constexpr std::int32_t no_offset = -1;

/// The last entry with this name, if there is one.
const Metadata* find_metadata(const Model& model, std::string_view name);

/// What the OfflineMemoryAllocation metadata says, if there is any. Empty if it is malformed.
std::optional<std::vector<std::int32_t>> stored_offsets(const Model& model);

/// A verified file again, with the first subgraph's operators in this order and these offsets as metadata.
///
/// Nothing is parsed and written afresh, so nothing can be lost. The result is a new root table, with new
/// lists of buffers and metadata, followed by the old file, into which they point.
std::string rewrite(std::string_view file, const Order& order, std::span<const std::int32_t> offsets);

}  // namespace sluice::tflite
