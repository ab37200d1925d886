#pragma once

#include "tools/onnx/document.h"
#include "tools/onnx/frame.h"

namespace sluice::from_onnx {

/// What the nodes that read a value want of it.
struct Demand {
  bool needed = false;  ///< Its elements or only its shape.
  int readers = 0;      ///< Of its elements.
  /// Set if every reader quantizes it with this scale, at most after clamping it.
  Name scale = absent;
  /// Set if it goes on to be an image. The frame is empty if its own axis 1 holds the channels.
  std::optional<Frame> image;
};

/// One for each symbol, given that the `exposed` ones are wanted as they are.
std::vector<Demand> find_demands(const Document& document, std::span<const Name> exposed);

}  // namespace sluice::from_onnx
