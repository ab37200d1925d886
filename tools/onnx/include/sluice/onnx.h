#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "sluice/model.h"

namespace sluice {
namespace from_onnx {
struct Document;
}

/// A parsed ONNX model, which can be read at any shapes. Threads may share it. `read_model` comes here, and
/// docs/onnx.md says what becomes of each operator.
class OnnxFile {
 public:
  /// External weights are looked for in `folder`. Throws InputError.
  OnnxFile(const std::string& bytes, std::filesystem::path folder);

  /// Honours ReadOptions::shapes and `weights`, and leaves the tensors of `keep` unfused. Throws InputError,
  /// naming the node.
  Model read(const ReadOptions& options) const;

  /// The files that hold its external weights, each once.
  std::vector<std::filesystem::path> weight_files() const;

 private:
  std::shared_ptr<const from_onnx::Document> document_;
};

}  // namespace sluice
