#pragma once

#include "sluice/tensor.h"

namespace sluice::npu {

/// The bytes that the encoder would make of these 8-bit weights, once zeros have padded them to `padded`
/// elements. It looks at a few hundred of them. Without contents, it gives their plain size.
double encoded_bytes(const Tensor& weights, double padded);

}  // namespace sluice::npu
