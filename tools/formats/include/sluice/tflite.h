#pragma once

#include <string_view>

#include "tflite_generated.h"

namespace sluice::tflite {

/// The root of a .tflite file that the FlatBuffers verifier accepts and that has a subgraph. Indices in it
/// are still unchecked. Throws InputError otherwise. `bytes` must be aligned as `new` aligns.
const Model& verified_model(std::string_view bytes);

/// An operator's code is the larger of its old and new fields.
BuiltinOperator builtin_code(const OperatorCode& code);

}  // namespace sluice::tflite
