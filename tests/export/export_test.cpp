#include "sluice/export.h"

#include <doctest/doctest.h>

#include "tests/formats/tflite_writer.h"
#include "tools/export/rewrite.h"

namespace sluice {
namespace {

using testing::TfliteWriter;
using enum tflite::BuiltinOperator;
using Offsets = std::vector<std::int32_t>;

Offsets offsets_in(const std::string& file) {
  return tflite::stored_offsets(tflite::verified_model(file)).value();
}

std::vector<int> outputs_in_order(const std::string& file) {
  std::vector<int> outputs;
  for (const auto* op : *tflite::verified_model(file).subgraphs()->Get(0)->operators()) {
    outputs.push_back(op->outputs()->Get(0));
  }
  return outputs;
}

/// Two branches that each swell and shrink, listed so that both large tensors are alive together.
std::string two_branches() {
  TfliteWriter net;
  const int input = net.tensor({4});
  const int left = net.add(TILE, {input}, {net.tensor({100})});
  const int right = net.add(TILE, {input}, {net.tensor({100})});
  const int a = net.add(SLICE, {left, -1}, {net.tensor({3})});
  const int begin = net.integers({0});
  const int b = net.add(SLICE, {right, begin}, {net.tensor({3})});
  return net.finish({input}, {net.add(ADD, {a, b}, {net.tensor({3})})});
}

TEST_CASE("operators go in the order that needs least, and constants get no offset") {
  const ExportedModel model = export_for_micro(two_branches());
  CHECK(model.arena == 400 + 16 + 16);
  CHECK(model.least);
  CHECK(model.reordered);
  CHECK(outputs_in_order(model.bytes) == std::vector{1, 3, 2, 5, 6});
  CHECK(offsets_in(model.bytes).size() == 7);
  CHECK(offsets_in(model.bytes)[4] == -1);
  CHECK(export_for_micro(model.bytes).bytes == model.bytes);
}

TEST_CASE("operators with effects keep their order among themselves") {
  TfliteWriter net;
  const int input = net.tensor({4});
  const int left = net.add(CUSTOM, {input}, {net.tensor({100})});
  const int right = net.add(RANDOM_UNIFORM, {input}, {net.tensor({100})});
  const int a = net.add(CUSTOM, {left}, {net.tensor({3})});
  const int b = net.add(CUSTOM, {right}, {net.tensor({3})});
  CHECK_FALSE(export_for_micro(net.finish({input}, {a, b})).reordered);
}

TEST_CASE("offsets that collide, are too high or are too few are replaced") {
  const std::string fresh = two_branches();
  for (const Offsets& stale : {Offsets(7, 0), Offsets{0, 1024, 2048, 3072, -1, 4096, 5120}, Offsets{0}}) {
    const ExportedModel model = export_for_micro(tflite::rewrite(fresh, {0, 1, 2, 3, 4}, stale));
    CHECK(offsets_in(model.bytes) == offsets_in(export_for_micro(fresh).bytes));
    CHECK(tflite::verified_model(model.bytes).metadata()->size() == 1);
    CHECK(model.notes.size() == 1);
  }
}

TEST_CASE("a tensor whose kernel sets its shape is left to the runtime") {
  TfliteWriter net;
  const int input = net.tensor({8, 4});
  const int rows = net.add(GATHER, {input, net.integers({0, 1})}, {net.tensor({1, 4}, {-1, 4})});
  const ExportedModel model = export_for_micro(net.finish({input}, {rows}));
  CHECK(offsets_in(model.bytes) == Offsets{0, -1, -1});
}

TEST_CASE("a kernel's scratch is given room") {
  TfliteWriter net;
  const auto int8s = [&](int count) { return net.tensor({count}, {}, tflite::TensorType::INT8); };
  const int input = int8s(100);
  const int small = net.add(SLICE, {input}, {int8s(16)});
  const int output = net.add(TRANSPOSE_CONV, {-1, -1, small}, {int8s(32)});
  const ExportedModel model = export_for_micro(net.finish({input}, {output}));
  CHECK(model.arena == 16 + 32 + 4 * 32);
  CHECK(offsets_in(model.bytes).size() == 3);
}

TEST_CASE("a called subgraph's tensors stay clear of its caller's") {
  TfliteWriter net;
  const int input = net.tensor({4});
  const int output = net.add(IF, {input}, {net.tensor({4})}, tflite::CreateIfOptions(net.out, 1, 1));
  net.end_subgraph({input}, {output});
  const int inner = net.tensor({4});
  const ExportedModel model =
      export_for_micro(net.finish({inner}, {net.add(NEG, {inner}, {net.tensor({4})})}));
  Offsets offsets = offsets_in(model.bytes);
  std::ranges::sort(offsets);
  CHECK(offsets == Offsets{0, 16, 32, 48});
}

TEST_CASE("models that TFLite Micro could not hold are refused") {
  TfliteWriter cyclic;
  cyclic.add(CALL_ONCE, {}, {}, tflite::CreateCallOnceOptions(cyclic.out, 0));
  CHECK_THROWS_WITH_AS(export_for_micro(cyclic.finish({}, {})), doctest::Contains("cycle"), InputError);
  TfliteWriter huge;
  const int input = huge.tensor({1 << 28});
  const std::string file = huge.finish({input}, {huge.add(NEG, {input}, {huge.tensor({1 << 28})})});
  CHECK_THROWS_WITH_AS(export_for_micro(file), doctest::Contains("2 GiB"), InputError);
  CHECK_THROWS_AS(export_for_micro("{}"), InputError);
}

TEST_CASE("fields of a later schema, and contents after the flatbuffer, survive") {
  constexpr flatbuffers::voffset_t later_text = tflite::Model::VT_EXTERNAL_BUFFERS + 2;
  constexpr flatbuffers::voffset_t later_number = later_text + 4;
  constexpr std::size_t tail = 1024;
  flatbuffers::FlatBufferBuilder out;
  const auto text = out.CreateString("from the future");
  const auto buffers =
      out.CreateVector(std::vector{tflite::CreateBuffer(out), tflite::CreateBuffer(out, 0, tail, 7)});
  const auto subgraphs = out.CreateVector(std::vector{tflite::CreateSubGraph(out)});
  const auto start = out.StartTable();
  out.AddElement<std::uint64_t>(later_number, 0x1122334455667788, 0);
  out.AddOffset(later_text, text);
  out.AddOffset(tflite::Model::VT_BUFFERS, buffers);
  out.AddOffset(tflite::Model::VT_SUBGRAPHS, subgraphs);
  tflite::FinishModelBuffer(out, out.EndTable(start));
  std::string file(reinterpret_cast<const char*>(out.GetBufferPointer()), out.GetSize());
  file.resize(tail);

  const std::string result = export_for_micro(file + "weights").bytes;
  const auto& root = *flatbuffers::GetRoot<flatbuffers::Table>(result.data());
  CHECK(root.GetPointer<const flatbuffers::String*>(later_text)->str() == "from the future");
  CHECK(root.GetField<std::uint64_t>(later_number, 0) == 0x1122334455667788);
  const std::uint64_t moved = tflite::verified_model(result).buffers()->Get(1)->offset();
  CHECK(result.substr(moved) == "weights");
  CHECK(moved % 64 == 0);
}

}  // namespace
}  // namespace sluice
