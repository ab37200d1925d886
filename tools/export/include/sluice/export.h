#pragma once

#include <string>
#include <vector>

#include "sluice/error.h"
#include "sluice/shape.h"

namespace sluice {

/// A .tflite file that tells TFLite Micro where to put its tensors.
struct ExportedModel {
  std::string bytes;
  /// For tensors, and the scratch of its reference kernels. TFLite Micro adds variables and its own records.
  Bytes arena = 0;
  bool least = false;  ///< Proven: no offsets give this operator order a smaller arena.
  bool reordered = false;
  std::vector<std::string> notes;  ///< What the user should know, a line each.
};

/// The model again, in the operator order that needs the least memory, with OfflineMemoryAllocation metadata.
/// All else that the file holds is kept, known to Sluice or not. Throws InputError.
ExportedModel export_for_micro(std::string bytes);

}  // namespace sluice
