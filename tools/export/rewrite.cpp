#include "tools/export/rewrite.h"

#include <cstring>

#include "tools/formats/tflite/file.h"

namespace sluice::tflite {
namespace {

using flatbuffers::Offset;
using flatbuffers::uoffset_t;
using flatbuffers::voffset_t;

constexpr std::string_view plan_name = "OfflineMemoryAllocation";
/// The plan starts with its version, a count of subgraphs and the count of offsets.
constexpr int plan_header = 3;
/// The old file moves by a multiple of this, so that its weights stay aligned.
constexpr std::int64_t kept_alignment = 64;

bool is_named(const Metadata& entry, std::string_view name) {
  return entry.name() != nullptr && entry.name()->string_view() == name;
}

/// Generated tables hide their base.
const flatbuffers::Table& as_table(const auto& table) {
  return reinterpret_cast<const flatbuffers::Table&>(table);
}

/// A FlatBufferBuilder writes from back to front and names places by their distance from the end, so the old
/// file goes in first.
class Rewriter {
 public:
  explicit Rewriter(std::string_view file)
      : file_(file), model_(*GetModel(file.data())), padded_(round_up(std::ssize(file), kept_alignment)) {}

  std::string run(const Order& order, std::span<const std::int32_t> offsets) {
    const std::size_t lists = offsets.size() + size_of(model_.buffers()) + size_of(model_.metadata());
    if (padded_ + 4 * lists + (1 << 17) > FLATBUFFERS_MAX_BUFFER_SIZE) {
      throw InputError("with its offsets, the model would be over the format's limit of 2 GiB");
    }
    out_.Pad(padded_ - file_.size());
    out_.PushBytes(reinterpret_cast<const std::uint8_t*>(file_.data()), file_.size());
    out_.Align(kept_alignment);
    FinishModelBuffer(out_, add_root(offsets));
    shift_ = out_.GetSize() - padded_;
    reorder(order);
    move_file_positions();
    return {reinterpret_cast<const char*>(out_.GetBufferPointer()), shift_ + file_.size()};
  }

 private:
  std::int64_t position(const void* old) const { return static_cast<const char*>(old) - file_.data(); }

  template <class T>
  Offset<T> place(const T* old) const {
    return static_cast<uoffset_t>(padded_ - position(old));
  }

  template <class T>
  void overwrite(const void* old, T value) {
    value = flatbuffers::EndianScalar(value);
    std::memcpy(out_.GetBufferPointer() + shift_ + position(old), &value, sizeof(value));
  }

  Offset<Buffer> add_plan(std::span<const std::int32_t> offsets) {
    std::vector<std::int32_t> words{0, size_of(model_.subgraphs()), static_cast<int>(offsets.size())};
    words.insert(words.end(), offsets.begin(), offsets.end());
    for (std::int32_t& word : words) word = flatbuffers::EndianScalar(word);
    const std::size_t size = sizeof(std::int32_t) * words.size();
    out_.ForceVectorAlignment(size, 1, 16);
    return CreateBuffer(out_, out_.CreateVector(reinterpret_cast<const std::uint8_t*>(words.data()), size));
  }

  Offset<Model> add_root(std::span<const std::int32_t> offsets) {
    std::vector<Offset<Buffer>> buffers;
    for (int i = 0; i < size_of(model_.buffers()); ++i) buffers.push_back(place(model_.buffers()->Get(i)));
    if (buffers.empty()) buffers.push_back(CreateBuffer(out_));  // Buffer 0 stands for none.
    std::vector<Offset<Metadata>> metadata;
    for (int i = 0; i < size_of(model_.metadata()); ++i) {
      const Metadata* entry = model_.metadata()->Get(i);
      if (!is_named(*entry, plan_name)) metadata.push_back(place(entry));
    }
    metadata.push_back(CreateMetadata(out_, out_.CreateString(plan_name), buffers.size()));
    buffers.push_back(add_plan(offsets));
    const auto buffer_list = out_.CreateVector(buffers);
    const auto metadata_list = out_.CreateVector(metadata);

    const uoffset_t start = out_.StartTable();
    out_.AddElement<std::uint32_t>(Model::VT_VERSION, model_.version(), 0);
    out_.AddOffset(Model::VT_BUFFERS, buffer_list);
    out_.AddOffset(Model::VT_METADATA, metadata_list);
    for (int field = Model::VT_OPERATOR_CODES; field <= Model::VT_EXTERNAL_BUFFERS; field += 2) {
      const char* value = as_table(model_).GetPointer<const char*>(field);
      if (value == nullptr || field == Model::VT_BUFFERS || field == Model::VT_METADATA) continue;
      out_.AddOffset(field, place(value));
    }
    return out_.EndTable(adopt_unknown_fields(start));
  }

  /// A field that the schema lacks may be a number or a relative pointer, so it cannot be moved. The new root
  /// is stretched to take it in where it lies. Returns the place where the root then ends.
  uoffset_t adopt_unknown_fields(uoffset_t end) {
    const flatbuffers::Table& old = as_table(model_);
    const int fields_end = flatbuffers::ReadScalar<voffset_t>(old.GetVTable());
    for (int field = Model::VT_EXTERNAL_BUFFERS + 2; field < fields_end; field += 2) {
      const int offset = old.GetOptionalFieldOffset(field);
      if (offset == 0) continue;
      const int old_size = flatbuffers::ReadScalar<voffset_t>(old.GetVTable() + sizeof(voffset_t));
      if (offset >= old_size || position(&old) + old_size > file_.size()) {
        throw InputError("the model is damaged: a field lies outside its root table");
      }
      end = place(&old).o - old_size;
      if (out_.GetSize() + sizeof(uoffset_t) - end > UINT16_MAX) {
        throw InputError("the model has a field that Sluice does not know, and is too large to keep it");
      }
      out_.TrackField(field, place(&old).o - offset);
    }
    return end;
  }

  void reorder(const Order& order) {
    const auto* operators = model_.subgraphs()->Get(0)->operators();
    for (int index = 0; index < order.size(); ++index) {
      const std::uint8_t* slot = operators->Data() + sizeof(uoffset_t) * index;
      const std::int64_t distance = position(operators->Get(order[index])) - position(slot);
      if (distance <= 0) throw InputError("the model is damaged: an operator lies inside the list of them");
      overwrite(slot, static_cast<uoffset_t>(distance));
    }
  }

  /// Large contents lie after the flatbuffer, and are found by their distance from the start of the file.
  void move_file_positions() {
    const auto move = [&](const auto& table, voffset_t field, std::uint64_t old) {
      if (old > 1) overwrite(as_table(table).GetAddressOf(field), old + shift_);
    };
    for (int i = 0; i < size_of(model_.buffers()); ++i) {
      const Buffer& buffer = *model_.buffers()->Get(i);
      move(buffer, Buffer::VT_OFFSET, buffer.offset());
    }
    for (const SubGraph* subgraph : *model_.subgraphs()) {
      for (int i = 0; i < size_of(subgraph->operators()); ++i) {
        const Operator& op = *subgraph->operators()->Get(i);
        move(op, Operator::VT_LARGE_CUSTOM_OPTIONS_OFFSET, op.large_custom_options_offset());
      }
    }
  }

  std::string_view file_;
  const Model& model_;
  std::size_t padded_;
  std::size_t shift_ = 0;  ///< Where the old file starts in the new one.
  flatbuffers::FlatBufferBuilder out_;
};

}  // namespace

const Metadata* find_metadata(const Model& model, std::string_view name) {
  for (int i = size_of(model.metadata()) - 1; i >= 0; --i) {
    if (is_named(*model.metadata()->Get(i), name)) return model.metadata()->Get(i);
  }
  return nullptr;
}

std::optional<std::vector<std::int32_t>> stored_offsets(const Model& model) {
  const Metadata* entry = find_metadata(model, plan_name);
  if (entry == nullptr) return std::nullopt;
  const bool listed = entry->buffer() < static_cast<std::uint32_t>(size_of(model.buffers()));
  const auto* data = listed ? model.buffers()->Get(entry->buffer())->data() : nullptr;
  std::vector<std::int32_t> words(size_of(data) / sizeof(std::int32_t));
  for (std::size_t i = 0; i < words.size(); ++i) {
    words[i] = flatbuffers::ReadScalar<std::int32_t>(data->data() + sizeof(std::int32_t) * i);
  }
  if (words.size() < plan_header || words[2] != std::ssize(words) - plan_header) {
    return std::vector<std::int32_t>{};
  }
  return std::vector(words.begin() + plan_header, words.end());
}

std::string rewrite(std::string_view file, const Order& order, std::span<const std::int32_t> offsets) {
  std::string result = Rewriter(file).run(order, offsets);
  verified_model(result);  // Tables that overlap in the old file do not survive being patched.
  return result;
}

}  // namespace sluice::tflite
