#include "tools/formats/tflite/file.h"

#include <flatbuffers/flexbuffers.h>

#include <boost/locale/encoding_utf.hpp>
#include <cstring>

namespace sluice::tflite {
namespace {

/// How a type of the file is held. Those that Sluice lacks are only measured.
struct Storage {
  DataType type;
  double compression = 1;
  bool readable = true;
};

Storage storage_of(TensorType type) {
  using enum DataType;
  static constexpr Storage bytes{uint8, 1, false};
  static constexpr Storage table[] = {{float32},
                                      {float16},
                                      {int32},
                                      {uint8},
                                      {int64},
                                      bytes,
                                      {boolean},
                                      {int16},
                                      {complex64},
                                      {int8},
                                      {float64},
                                      {complex128},
                                      {uint64},
                                      bytes,
                                      bytes,
                                      {uint32},
                                      {uint16},
                                      {int8, 0.5, false},
                                      {bfloat16},
                                      {int8, 0.25, false},
                                      {uint8, 0.5, false},
                                      bytes,
                                      bytes};
  static_assert(std::size(table) == static_cast<int>(TensorType::MAX) + 1);
  if (type < TensorType::MIN || type > TensorType::MAX) {
    throw InputError("its type, number ", static_cast<int>(type), ", is not known");
  }
  return table[static_cast<int>(type)];
}

}  // namespace

const Model& verified_model(std::string_view bytes) {
  if (bytes.size() < 8 || !ModelBufferHasIdentifier(bytes.data())) {
    throw InputError("not a TensorFlow Lite model: it lacks the mark TFL3");
  }
  const std::size_t size = std::min<std::size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  // Each table takes at least 4 bytes, unless the file points at it more than once.
  const auto most_tables = static_cast<flatbuffers::uoffset_t>(size / 2);
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(bytes.data()), size, 64, most_tables);
  if (!VerifyModelBuffer(verifier)) throw InputError("the TensorFlow Lite model is truncated or damaged");
  const Model& model = *GetModel(bytes.data());
  if (size_of(model.subgraphs()) == 0) throw InputError("the model has no subgraph");
  return model;
}

BuiltinOperator builtin_code(const OperatorCode& code) {
  return std::max(code.builtin_code(), static_cast<BuiltinOperator>(code.deprecated_builtin_code()));
}

std::optional<int> custom_option(const Operator& op, const char* key) {
  const flatbuffers::Vector<std::uint8_t>* options = op.custom_options();
  if (size_of(options) == 0 || size_of(options) > 1024) return std::nullopt;
  const std::vector<std::uint8_t> aligned(options->begin(), options->end());
  std::vector<std::uint8_t> seen;
  if (!flexbuffers::VerifyBuffer(aligned.data(), aligned.size(), &seen)) return std::nullopt;
  return flexbuffers::GetRoot(aligned).AsMap()[key].AsInt32();
}

PerAxis<int> unknown_axes(const Tensor& tensor) {
  PerAxis<int> axes;
  for (int axis = 0; axis < std::min(size_of(tensor.shape_signature()), max_rank); ++axis) {
    if (tensor.shape_signature()->Get(axis) < 0) axes.push_back(axis);
  }
  return axes;
}

File::File(std::shared_ptr<const std::string> bytes)
    : bytes_(std::move(bytes)),
      model_(verified_model(*bytes_)),
      allowance_(4 * std::ssize(*bytes_) + 100'000) {}

void File::spend(std::int64_t items) {
  allowance_ -= items;
  if (allowance_ < 0) throw InputError("the model repeats its own tables far beyond its size");
}

const SubGraph& File::subgraph(std::int64_t index) const {
  if (index < 0 || index >= size_of(model_.subgraphs())) throw InputError("there is no subgraph ", index);
  return *model_.subgraphs()->Get(index);
}

const OperatorCode& File::code(const Operator& op) const {
  if (op.opcode_index() >= static_cast<std::uint32_t>(size_of(model_.operator_codes()))) {
    throw InputError("there is no operator code ", op.opcode_index());
  }
  return *model_.operator_codes()->Get(op.opcode_index());
}

std::string File::name(const Operator& op) {
  const BuiltinOperator builtin = builtin_code(code(op));
  std::string name = builtin == BuiltinOperator::CUSTOM ? text(code(op).custom_code()) : "";
  if (name.empty()) name = EnumNameBuiltinOperator(builtin);
  return name.empty() ? "BUILTIN_" + std::to_string(static_cast<int>(builtin)) : name;
}

std::string File::text(const flatbuffers::String* text) {
  if (text == nullptr) return "";
  spend(text->size());
  std::string valid = boost::locale::conv::utf_to_utf<char>(text->c_str(), text->c_str() + text->size());
  std::replace_if(
      valid.begin(), valid.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return valid;
}

std::vector<TensorId> File::tensor_ids(const SubGraph& subgraph, const flatbuffers::Vector<int>* ids,
                                       bool optional) {
  if (ids == nullptr) return {};
  spend(std::int64_t{4} * ids->size());
  for (const int id : *ids) {
    if (id < (optional ? -1 : 0) || id >= size_of(subgraph.tensors())) {
      throw InputError("there is no tensor ", id, " among ", size_of(subgraph.tensors()));
    }
  }
  return {ids->begin(), ids->end()};
}

std::span<const std::byte> File::buffer(std::uint32_t index) const {
  if (index == 0) return {};
  if (index >= static_cast<std::uint32_t>(size_of(model_.buffers()))) {
    throw InputError("there is no buffer ", index);
  }
  const Buffer& source = *model_.buffers()->Get(index);
  if (size_of(source.data()) > 0)
    return std::as_bytes(std::span(source.data()->data(), source.data()->size()));
  if (source.offset() <= 1) return {};
  if (source.offset() > bytes_->size() || source.size() > bytes_->size() - source.offset()) {
    throw InputError("its contents lie past the end of the file, which may be truncated");
  }
  return std::as_bytes(std::span(*bytes_)).subspan(source.offset(), source.size());
}

sluice::Quantization File::quantization(const Quantization* source, const Shape& shape) {
  const int count = source == nullptr ? 0 : size_of(source->scale());
  if (count == 0) return {};
  spend(count);
  sluice::Quantization result{{source->scale()->begin(), source->scale()->end()}};
  // Old converters gave biases the axis of their weights.
  if (count > 1 && shape.size() > 1) result.axis = source->quantized_dimension();
  if (count > 1 && (result.axis < 0 || result.axis >= shape.size() || shape[result.axis] != count)) {
    throw InputError("it has ", count, " scales for axis ", result.axis, " of ", to_string(shape));
  }
  const int given = size_of(source->zero_point());
  if (given > 1 && count > 1 && given != count) {
    throw InputError("it has ", given, " zero points for ", count, " scales");
  }
  result.zero_points.resize(count);
  for (int i = 0; i < count && given > 0; ++i) {
    // The verifier does not check that these are aligned.
    const std::uint8_t* stored = source->zero_point()->Data() + sizeof(std::int64_t) * (i % given);
    std::memcpy(&result.zero_points[i], stored, sizeof(std::int64_t));
  }
  return result;
}

sluice::Tensor File::tensor(const SubGraph& subgraph, TensorId id) {
  spend(32);
  const Tensor& source = *subgraph.tensors()->Get(id);
  sluice::Tensor tensor{.name = text(source.name()), .host_id = id};
  if (tensor.name.empty()) tensor.name = "tensor_" + std::to_string(id);
  try {
    if (size_of(source.shape()) > max_rank) throw InputError("it has more than ", max_rank, " axes");
    if (source.shape() != nullptr) tensor.shape.assign(source.shape()->begin(), source.shape()->end());
    if (std::any_of(tensor.shape.begin(), tensor.shape.end(), [](std::int64_t n) { return n < 0; })) {
      throw InputError("the shape ", to_string(tensor.shape), " has a negative extent");
    }
    const Storage storage = storage_of(source.type());
    if (volume(tensor.shape) > max_tensor_bytes / element_bytes(storage.type)) {
      throw InputError("the shape ", to_string(tensor.shape), " overflows the limit of 16 TiB");
    }
    tensor.type = storage.type;
    tensor.quantization = quantization(source.quantization(), tensor.shape);
    const std::span<const std::byte> stored = buffer(source.buffer());
    const Bytes plain = plain_bytes(tensor);
    if (source.is_variable()) {
      tensor.role = Role::state;
    } else if (!stored.empty() || source.external_buffer() != 0) {
      tensor.role = Role::constant;
      tensor.compression = storage.compression;
    }
    if (stored.empty() || plain == 0 || !storage.readable) return tensor;
    if (source.sparsity() != nullptr) {
      tensor.compression = std::min(static_cast<double>(stored.size()) / static_cast<double>(plain), 1.0);
    } else if (std::ssize(stored) >= plain) {
      tensor.contents = {stored.first(plain), bytes_};
    } else {
      throw InputError("its buffer has ", stored.size(), " bytes, but ", to_string(tensor.shape), " needs ",
                       plain);
    }
    return tensor;
  } catch (const InputError& error) {
    throw InputError("tensor '", tensor.name, "': ", error.what());
  }
}

}  // namespace sluice::tflite
