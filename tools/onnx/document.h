#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sluice/error.h"
#include "sluice/tensor.h"

// An ONNX model as plain data. Names are resolved, functions are inlined, Constant nodes are literals, and
// each node comes after those that make its inputs.

namespace sluice::from_onnx {

template <class... Pieces>
void require(bool condition, const Pieces&... pieces) {
  if (!condition) throw InputError(pieces...);
}

/// An index into Document::symbols.
using Name = int;

/// An optional input or output that is left out.
inline constexpr Name absent = -1;

/// How Sluice stores one of ONNX's element types.
struct ElementType {
  DataType type = DataType::float32;
  /// 8 for the floats of one byte and less for packed numbers, whose values are not read. Otherwise 0.
  int foreign_bits = 0;
};

/// By its number in TensorProto::DataType. There is none for strings.
std::optional<ElementType> element_type(std::int64_t number);

/// A tensor that the file holds or points to.
struct Literal {
  Tensor tensor;
  std::string file;  ///< Where the contents are, if they are external.
  Bytes offset = 0;
};

struct Body;

struct Attribute {
  std::vector<std::int64_t> integers;
  std::vector<float> reals;
  std::string text;
  std::shared_ptr<const Literal> literal;
  std::shared_ptr<const Body> body;
};

struct Node {
  std::string name;
  std::string type;  ///< After its domain and a dot, unless that is ONNX's own.
  std::vector<Name> inputs;
  std::vector<Name> outputs;
  std::map<std::string, Attribute, std::less<>> attributes;
  std::vector<Name> captured;  ///< What its subgraphs read from outside.

  Name input(std::size_t index) const { return index < inputs.size() ? inputs[index] : absent; }
  const Attribute* attribute(std::string_view key) const {
    const auto found = attributes.find(key);
    return found == attributes.end() ? nullptr : &found->second;
  }
};

/// A graph or subgraph.
struct Body {
  std::vector<Name> inputs;  ///< Without those that have an initializer.
  std::vector<Node> nodes;
  std::vector<Name> outputs;
};

struct Dimension {
  std::optional<std::int64_t> extent;
  std::string symbol;
};

/// A value, and what the file says of it.
struct Symbol {
  std::string name;
  std::optional<DataType> type;
  std::optional<std::vector<Dimension>> dimensions;
  std::shared_ptr<const Literal> literal;
};

struct Document {
  std::int64_t opset = 0;
  std::vector<Symbol> symbols;
  Body main;
  std::filesystem::path folder;

  Name add_symbol(std::string name) {
    symbols.push_back({std::move(name)});
    return static_cast<Name>(symbols.size()) - 1;
  }
};

Document parse_document(const std::string& bytes);

/// Appends the node. A QLinear operator comes out as the float operator between DequantizeLinear and
/// QuantizeLinear, which means the same, and a fused filter as its pieces.
void append_in_standard_form(Node node, Document& document, std::vector<Node>& nodes);

/// Puts each node after those that make its inputs, moving as few as it can. Throws InputError for a cycle.
void sort_nodes(std::vector<Node>& nodes);

}  // namespace sluice::from_onnx
