// The only file that sees protobuf.

#include "tools/onnx/document.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "sluice/describe.h"
#include "sluice/graph.h"
#include "tools/onnx/numbers.h"

namespace sluice::from_onnx {
namespace {

constexpr int least_opset = 7;
constexpr int deepest_nesting = 64;
constexpr int most_nodes = 4 * max_parts;

bool is_own_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

std::string qualified(const std::string& domain, const std::string& name) {
  return is_own_domain(domain) ? name : domain + "." + name;
}

template <class Field>
std::span<const std::byte> field_bytes(const Field& field) {
  return std::as_bytes(std::span(field.data(), field.size()));
}

/// The names of one graph or one call of a function.
struct Scope {
  Scope* outer = nullptr;
  const Node* caller = nullptr;
  const onnx::FunctionProto* function = nullptr;
  int depth = 0;
  std::unordered_map<std::string_view, Name> names;
  std::vector<Name> captured;

  std::optional<Name> find(std::string_view name) {
    if (const auto found = names.find(name); found != names.end()) return found->second;
    const std::optional<Name> outside = outer ? outer->find(name) : std::nullopt;
    if (outside) captured.push_back(names[name] = *outside);
    return outside;
  }
};

class Parser {
 public:
  explicit Parser(const std::string& bytes) {
    require(model_->ParseFromString(bytes) && model_->has_graph(),
            "not an ONNX model, or one that is cut short");
    for (const auto& opset : model_->opset_import()) {
      if (is_own_domain(opset.domain())) document_.opset = opset.version();
    }
    require(document_.opset == 0 || document_.opset >= least_opset, "its opset is ", document_.opset,
            ", and the oldest that Sluice reads is ", least_opset);
    for (const auto& function : model_->functions()) {
      functions_.emplace(qualified(function.domain(), function.name()), &function);
    }
  }

  Document run() && {
    Scope scope;
    document_.main = body(model_->graph(), scope);
    return std::move(document_);
  }

 private:
  Name define(const std::string& name, Scope& scope) {
    const std::string prefix = scope.caller ? scope.caller->name + "/" : "";
    const auto [entry, added] = scope.names.emplace(name, document_.add_symbol(prefix + name));
    require(added, "'", name, "' is defined twice");
    return entry->second;
  }

  Name use(const std::string& name, Scope& scope, const std::string& reader) {
    if (name.empty()) return absent;
    const std::optional<Name> found = scope.find(name);
    require(found.has_value(), "nothing makes '", name, "', which '", reader, "' reads");
    return *found;
  }

  Body body(const onnx::GraphProto& graph, Scope& scope) {
    Body result;
    for (const auto& tensor : graph.initializer()) {
      const Name name = define(tensor.name(), scope);
      document_.symbols[name].literal = literal(tensor);
    }
    require(graph.sparse_initializer().empty(), "it has sparse initializers, which Sluice does not read");
    for (const auto& input : graph.input()) {
      if (!scope.names.contains(input.name())) result.inputs.push_back(define(input.name(), scope));
    }
    add_nodes(graph.node(), scope, result.nodes);
    for (const auto* infos : {&graph.value_info(), &graph.output(), &graph.input()}) {
      for (const auto& info : *infos) {
        const auto found = scope.names.find(info.name());
        if (found != scope.names.end()) declare(info.type(), document_.symbols[found->second]);
      }
    }
    for (const auto& output : graph.output()) {
      require(!output.name().empty(), "a graph output has no name");
      result.outputs.push_back(use(output.name(), scope, "the graph's output"));
    }
    sort_nodes(result.nodes);
    return result;
  }

  static void declare(const onnx::TypeProto& type, Symbol& symbol) {
    if (const auto element = element_type(type.tensor_type().elem_type())) symbol.type = element->type;
    if (!type.tensor_type().has_shape()) return;
    symbol.dimensions.emplace();
    for (const auto& dimension : type.tensor_type().shape().dim()) {
      // Some exporters write -1 for an extent that they do not know, or 0 for a batch.
      const bool known =
          dimension.has_dim_value() && dimension.dim_value() >= (symbol.dimensions->empty() ? 1 : 0);
      symbol.dimensions->push_back(
          {known ? std::optional(dimension.dim_value()) : std::nullopt, dimension.dim_param()});
    }
  }

  void add_nodes(const google::protobuf::RepeatedPtrField<onnx::NodeProto>& sources, Scope& scope,
                 std::vector<Node>& nodes) {
    require(scope.depth <= deepest_nesting, "functions or subgraphs nest more than ", deepest_nesting,
            " deep");
    require((node_count_ += sources.size()) <= most_nodes, "it has more than ", most_nodes, " nodes");
    for (const auto& source : sources) {
      for (const std::string& output : source.output()) {
        if (!output.empty()) define(output, scope);
      }
    }
    for (const auto& source : sources) {
      Node next = node(source, scope);
      if (next.type == "Constant") {
        add_constant(next);
      } else if (functions_.contains(next.type)) {
        inline_call(next, scope.depth, nodes);
      } else {
        append_in_standard_form(std::move(next), document_, nodes);
      }
    }
  }

  Node node(const onnx::NodeProto& source, Scope& scope) {
    Node result{source.name(), qualified(source.domain(), source.op_type())};
    if (result.name.empty()) result.name = source.output().empty() ? result.type : source.output(0);
    if (scope.caller) result.name = scope.caller->name + "/" + result.name;
    for (const std::string& name : source.input()) result.inputs.push_back(use(name, scope, result.name));
    for (const std::string& name : source.output()) result.outputs.push_back(use(name, scope, result.name));
    for (const auto& entry : source.attribute()) {
      if (entry.ref_attr_name().empty() || scope.caller == nullptr) {
        result.attributes[entry.name()] = attribute(entry, scope, result);
      } else if (const Attribute* passed = scope.caller->attribute(entry.ref_attr_name())) {
        result.attributes[entry.name()] = *passed;
      } else {
        // These protobuf classes may be older than the field that holds the default.
        require(std::ranges::count(scope.function->attribute(), entry.ref_attr_name()) > 0, "node '",
                scope.caller->name, "' leaves '", entry.ref_attr_name(),
                "' to its function's default: inline the model with onnx.inliner");
      }
    }
    return result;
  }

  Attribute attribute(const onnx::AttributeProto& source, Scope& scope, Node& owner) {
    Attribute result{{source.ints().begin(), source.ints().end()},
                     {source.floats().begin(), source.floats().end()},
                     source.s()};
    if (source.has_i() || source.type() == onnx::AttributeProto::INT) result.integers = {source.i()};
    if (source.has_f() || source.type() == onnx::AttributeProto::FLOAT) result.reals = {source.f()};
    if (source.has_t()) result.literal = literal(source.t());
    if (source.has_g()) {
      Scope inner{&scope, scope.caller, scope.function, scope.depth + 1};
      result.body = std::make_shared<const Body>(body(source.g(), inner));
      std::ranges::remove_copy(inner.captured, std::back_inserter(owner.captured), absent);
    }
    return result;
  }

  void add_constant(const Node& source) {
    require(source.outputs.size() == 1 && source.outputs[0] != absent && source.attributes.size() == 1,
            "node '", source.name, "': a Constant has one value and one output");
    const auto& [key, value] = *source.attributes.begin();
    auto& result = document_.symbols[source.outputs[0]].literal = value.literal;
    const bool integers = key.starts_with("value_int");
    if (!integers && !key.starts_with("value_float")) return;
    const auto owner = std::make_shared<const Attribute>(value);
    Tensor tensor{.type = integers ? DataType::int64 : DataType::float32, .role = Role::constant};
    tensor.contents = {integers ? field_bytes(owner->integers) : field_bytes(owner->reals), owner};
    const std::int64_t count = std::ssize(tensor.contents.bytes) / element_bytes(tensor.type);
    if (key.ends_with('s') || count != 1) tensor.shape = {count};
    result = std::make_shared<const Literal>(Literal{std::move(tensor)});
  }

  void inline_call(const Node& call, int depth, std::vector<Node>& nodes) {
    require(functions_.count(call.type) == 1, "node '", call.name,
            "' calls an overloaded function: inline the model with onnx.inliner");
    const onnx::FunctionProto& function = *functions_.find(call.type)->second;
    for (const auto& opset : function.opset_import()) {
      if (document_.opset == 0 && is_own_domain(opset.domain())) document_.opset = opset.version();
    }
    Scope scope{nullptr, &call, &function, depth + 1};
    for (int i = 0; i < function.input_size(); ++i) scope.names[function.input(i)] = call.input(i);
    add_nodes(function.node(), scope, nodes);
    for (int i = 0; i < function.output_size() && i < call.outputs.size(); ++i) {
      nodes.push_back(
          {call.name, "Identity", {use(function.output(i), scope, call.name)}, {call.outputs[i]}});
    }
  }

  /// Null for strings.
  std::shared_ptr<const Literal> literal(const onnx::TensorProto& source) const {
    const std::optional<ElementType> element = element_type(source.data_type());
    if (!element) return nullptr;
    require(source.dims_size() <= max_rank, "'", source.name(), "' has more than ", max_rank, " axes");
    const auto result = std::make_shared<Literal>();
    Tensor& tensor = result->tensor;
    tensor = {
        .shape = {source.dims().begin(), source.dims().end()}, .type = element->type, .role = Role::constant};
    check_shape(tensor.shape, source.name());
    if (element->foreign_bits > 0) {
      tensor.compression = element->foreign_bits / 8.0;
    } else if (source.data_location() == onnx::TensorProto::EXTERNAL) {
      locate(source, *result);
    } else {
      tensor.contents = contents(source, tensor.type);
      const Bytes held = std::ssize(tensor.contents.bytes);
      require(held == 0 || held == plain_bytes(tensor), "'", source.name(), "' has ", held,
              " bytes, which is not what its shape takes");
    }
    return result;
  }

  static void locate(const onnx::TensorProto& source, Literal& result) {
    for (const auto& entry : source.external_data()) {
      const std::string& text = entry.value();
      if (entry.key() == "location") result.file = text;
      if (entry.key() != "offset") continue;
      const char* end = text.data() + text.size();
      require(std::from_chars(text.data(), end, result.offset).ptr == end && result.offset >= 0, "'",
              source.name(), "' has the offset '", text, "'");
    }
  }

  Contents contents(const onnx::TensorProto& source, DataType type) const {
    if (source.has_raw_data()) return {field_bytes(source.raw_data()), model_};
    if (!source.float_data().empty()) return {field_bytes(source.float_data()), model_};
    if (!source.double_data().empty()) return {field_bytes(source.double_data()), model_};
    if (!source.int64_data().empty()) return {field_bytes(source.int64_data()), model_};
    if (type == DataType::uint64) return {field_bytes(source.uint64_data()), model_};
    if (type == DataType::uint32)
      return encode({source.uint64_data().begin(), source.uint64_data().end()}, type);
    // Narrow types are widened to 32 bits, and 16-bit floats are given by their bits.
    const bool half = type == DataType::float16 || type == DataType::bfloat16;
    return encode({source.int32_data().begin(), source.int32_data().end()}, half ? DataType::uint16 : type);
  }

  std::shared_ptr<onnx::ModelProto> model_ = std::make_shared<onnx::ModelProto>();
  std::multimap<std::string, const onnx::FunctionProto*> functions_;
  std::int64_t node_count_ = 0;
  Document document_;
};

}  // namespace

std::optional<ElementType> element_type(std::int64_t number) {
  using enum DataType;
  static constexpr std::optional<ElementType> types[] = {
      std::nullopt,  {{float32}},    {{uint8}},    {{int8}},     {{uint16}},   {{int16}},   {{int32}},
      {{int64}},     std::nullopt,   {{boolean}},  {{float16}},  {{float64}},  {{uint32}},  {{uint64}},
      {{complex64}}, {{complex128}}, {{bfloat16}}, {{int8, 8}},  {{int8, 8}},  {{int8, 8}}, {{int8, 8}},
      {{uint8, 4}},  {{int8, 4}},    {{int8, 4}},  {{uint8, 8}}, {{uint8, 2}}, {{int8, 2}}};
  return number >= 0 && number < std::ssize(types) ? types[number] : std::nullopt;
}

Document parse_document(const std::string& bytes) { return Parser(bytes).run(); }

}  // namespace sluice::from_onnx
