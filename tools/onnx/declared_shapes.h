#pragma once

#include "sluice/model.h"
#include "tools/onnx/document.h"

namespace sluice::from_onnx {

/// The shapes that the file declares, with what is known of their symbols.
class DeclaredShapes {
 public:
  /// Settles the shapes of the inputs. Throws InputError, showing the flag to pass, for one that it cannot.
  DeclaredShapes(const Document& document, const ReadOptions& options);

  Shape input(Name name) const;

  /// Takes note of what the symbols in a value's declaration stand for.
  void learn(const Symbol& symbol, const Shape& shape);

  /// None if the declaration is incomplete, or was written for other input shapes.
  std::optional<Shape> find(const Symbol& symbol) const;

  /// Says which fixed shapes were overridden and which batches were taken to be 1.
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  void take(const Symbol& input, const Shape& shape);
  void assume_batch(const Symbol& input);
  std::optional<std::int64_t> extent(const Dimension& dimension) const;
  Shape settle(const Symbol& input) const;

  std::map<Name, Shape> inputs_;
  std::map<std::string, std::int64_t> extents_;
  bool overridden_ = false;
  std::vector<std::string> notes_;
};

}  // namespace sluice::from_onnx
