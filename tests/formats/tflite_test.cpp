#include <cstring>

#include "sluice/plan.h"
#include "sluice/run.h"
#include "tests/formats/complaint.h"
#include "tests/formats/tflite_writer.h"
#include "tests/support/shared_files.h"

namespace sluice {
namespace {

using enum tflite::BuiltinOperator;
using testing::TfliteWriter;
using tflite::TensorType;

Model read(const std::string& bytes, const ReadOptions& options = {}) {
  return read_model(ModelFormat::tflite, bytes, options);
}

void check_refused(const std::string& bytes, std::string_view words, const ReadOptions& options = {}) {
  testing::check_refused(ModelFormat::tflite, bytes, words, options);
}

Shape output_shape(const Model& model) { return model.graph.tensors[model.graph.outputs[0]].shape; }

bool has_note(const Model& model, std::string_view words) {
  return std::any_of(model.notes.begin(), model.notes.end(),
                     [&](const std::string& note) { return note.find(words) != std::string::npos; });
}

TEST_CASE("a bias of -1 is left out, and any other missing one names the operator") {
  const auto with_bias = [](int bias) {
    TfliteWriter file;
    const int x = file.tensor({1, 6});
    return file.finish({x},
                       {file.add(FULLY_CONNECTED, {x, file.zeros({4, 6}), bias}, {file.tensor({1, 4})})});
  };
  CHECK(read(with_bias(-1)).graph.parts[0].inputs.size() == 2);
  check_refused(with_bias(-2), "operator 0 (FULLY_CONNECTED): there is no tensor -2");
  check_refused(with_bias(9999), "operator 0 (FULLY_CONNECTED): there is no tensor 9999");
}

TEST_CASE("huge shapes are exact or refused") {
  const auto of_shape = [](const std::vector<int>& shape) {
    TfliteWriter file;
    const int x = file.tensor(shape);
    return file.finish({x}, {file.add(SIN, {x}, {file.tensor(shape)})});
  };
  const Model model = read(of_shape({65536, 65536}));
  CHECK(volume(output_shape(model)) == std::int64_t{1} << 32);
  CHECK(model.graph.parts[0].op.name == "SIN");
  CHECK(model.graph.parts[0].stripeable());
  check_refused(of_shape({1 << 30, 1 << 30, 1 << 30}), "tensor 't0': the shape");
  check_refused(of_shape({4, -3}), "negative");
  check_refused(of_shape(std::vector(8, 1)), "more than 7 axes");
}

/// Halves an image of any size, and resizes it to the size that it came in.
std::string halve_and_restore(const std::vector<int>& shape, const std::vector<int>& signature) {
  TfliteWriter file;
  const int x = file.tensor(shape, signature);
  const int half =
      file.add(CONV_2D, {x, file.zeros({5, 3, 3, 2})}, {file.tensor({1, 1, 1, 5}, {-1, -1, -1, 5})},
               tflite::CreateConv2DOptions(file.out, tflite::Padding::SAME, 2, 2));
  const int extents = file.add(SHAPE, {x}, {file.tensor({4}, {}, TensorType::INT32)});
  const int size =
      file.add(STRIDED_SLICE, {extents, file.integers({1}), file.integers({-1}), file.integers({1})},
               {file.tensor({2}, {}, TensorType::INT32)}, tflite::CreateStridedSliceOptions(file.out));
  const int y = file.add(RESIZE_BILINEAR, {half, size}, {file.tensor({1, 1, 1, 5}, {-1, -1, -1, 5})});
  return file.finish({x}, {y});
}

TEST_CASE("an unknown batch is 1, and an unknown height needs a shape") {
  const Model batched = read(halve_and_restore({1, 9, 6, 2}, {-1, 9, 6, 2}));
  CHECK(output_shape(batched) == Shape{1, 9, 6, 5});
  CHECK(has_note(batched, "taken as 1"));

  const std::string open = halve_and_restore({1, 1, 6, 2}, {-1, -1, 6, 2});
  check_refused(open, "the size of axis 1 is not in the file; give it with --shape t0=1x?x6x2");
  check_refused(open, "the inputs are 't0'", {.shapes = {{"image", {1, 8, 6, 2}}}});
  check_refused(open, "operator 0 (CONV_2D): its weights read 2 channels",
                {.shapes = {{"t0", {1, 8, 6, 3}}}});
  const Model model = read(open, {.shapes = {{"t0", {1, 12, 7, 2}}}});
  CHECK(output_shape(model) == Shape{1, 12, 7, 5});
  REQUIRE(model.graph.parts.size() == 2);
  CHECK(model.graph.parts[0].op.window.padding == std::array<std::int64_t, 4>{0, 1, 1, 1});
  CHECK(model.graph.parts[1].op.kind == Op::resize_bilinear);
  CHECK(model.graph.parts[1].host_id == 3);

  const Graph raw = read(open, {.shapes = {{"t0", {1, 12, 7, 2}}}, .simplify = false}).graph;
  REQUIRE(raw.parts.size() == 4);
  CHECK(raw.parts[3].inputs.size() == 2);
  for (TensorId id = 0; id < raw.tensors.size(); ++id) CHECK(raw.tensors[id].host_id == id);
}

TEST_CASE("an unknown operator runs whole, at the file's shapes only") {
  const auto of_signature = [](const std::vector<int>& signature) {
    TfliteWriter file;
    const int x = file.tensor({4, 3});
    return file.finish(
        {x}, {file.add(static_cast<tflite::BuiltinOperator>(900), {x}, {file.tensor({1, 3}, signature)})});
  };
  const Model model = read(of_signature({}));
  CHECK_FALSE(model.graph.parts[0].stripeable());
  CHECK(has_note(model, "run whole: BUILTIN_900"));
  check_refused(of_signature({}), "cannot work out its output", {.shapes = {{"t0", {5, 3}}}});
  check_refused(of_signature({-1, 3}), "not known until it runs");
}

TEST_CASE("the subgraphs that an operator calls are its scratch") {
  const auto calling = [](int body) {
    TfliteWriter file;
    int x = file.tensor({4});
    file.end_subgraph(
        {x}, {file.add(WHILE, {x}, {file.tensor({4})}, tflite::CreateWhileOptions(file.out, 1, body))});
    x = file.tensor({4});
    file.end_subgraph({x}, {x});
    x = file.tensor({4});
    const int wide = file.add(TILE, {x, file.integers({25})}, {file.tensor({100})});
    const int negated = file.add(NEG, {wide}, {file.tensor({100})});
    return file.finish({x}, {file.add(SLICE, {negated}, {file.tensor({4})})});
  };
  CHECK(read(calling(2)).graph.parts[0].scratch == 16 + 800);
  check_refused(calling(0), "in a cycle");
  check_refused(calling(3), "there is no subgraph 3");
}

int handle(TfliteWriter& file, const char* name) {
  return file.add(VAR_HANDLE, {}, {file.tensor({}, {}, TensorType::RESOURCE)},
                  tflite::CreateVarHandleOptionsDirect(file.out, "", name));
}

Schedule least_memory(const Graph& graph) {
  return plan(graph, {.regions = {{"memory"}}, .alignment = 4}).schedule(0);
}

TEST_CASE("a variable is one state tensor, which starts as the model's initialiser leaves it") {
  TfliteWriter file;
  const int x = file.tensor({2});
  file.add(CALL_ONCE, {}, {}, tflite::CreateCallOnceOptions(file.out, 1));
  const int before = file.add(READ_VARIABLE, {handle(file, "total")}, {file.tensor({2})});
  const int y = file.add(ADD, {x, before}, {file.tensor({2})});
  file.add(ASSIGN_VARIABLE, {handle(file, "total"), y}, {});
  file.end_subgraph({x}, {y});
  file.add(ASSIGN_VARIABLE,
           {handle(file, "total"), file.constant({2}, TensorType::FLOAT32, std::vector{10.0F, 20.0F})}, {});
  const std::string bytes = file.finish({}, {});

  const Model model = read(bytes);
  CHECK(model.notes.empty());
  Executor executor(least_memory(model.graph));
  const float step[] = {1, 2};
  const auto step_bytes = std::as_bytes(std::span(step));
  const std::vector<Array> inputs{{DataType::float32, {2}, {step_bytes.begin(), step_bytes.end()}}};
  executor.run(inputs);
  std::array<float, 2> total{};
  std::memcpy(total.data(), executor.run(inputs)[0].bytes.data(), sizeof total);
  CHECK(total == std::array{12.0F, 24.0F});

  // As the file has it, the initialiser touches the state, so that it stays first.
  const Graph raw = read(bytes, {.simplify = false}).graph;
  REQUIRE(raw.parts.size() == 4);
  CHECK(raw.parts[0].inputs == raw.parts[1].inputs);
  CHECK(least_memory(raw).plans[0].stages[0].part == 0);
}

TEST_CASE("a variable that only a callee names is still state") {
  TfliteWriter file;
  int x = file.tensor({4});
  file.end_subgraph({x}, {file.add(CALL, {x}, {file.tensor({4})}, tflite::CreateCallOptions(file.out, 1))});
  x = file.tensor({4});
  file.add(ASSIGN_VARIABLE, {handle(file, "log"), file.zeros({100})}, {});
  const Graph graph = read(file.finish({x}, {x})).graph;
  const Tensor& state = graph.tensors[graph.parts[0].inputs.back()];
  CHECK(state.role == Role::state);
  CHECK(state.shape == Shape{100});
}

TEST_CASE("a composite is read as the operators that it stands for") {
  const auto calling = [](int body) {
    TfliteWriter file;
    int x = file.tensor({8, 4});
    file.end_subgraph({x}, {file.add_composite(1, {file.add_composite(body, {x}, {file.tensor({8, 4})})},
                                               {file.tensor({8, 4})})});
    x = file.tensor({8, 4});
    return file.finish(
        {x}, {file.add(MUL, {x, file.add(LOGISTIC, {x}, {file.tensor({8, 4})})}, {file.tensor({8, 4})})});
  };
  const Model model = read(calling(1), {.shapes = {{"t0", {50, 4}}}});
  CHECK(model.notes.empty());
  CHECK(output_shape(model) == Shape{50, 4});
  REQUIRE(model.graph.parts.size() == 4);
  CHECK(model.graph.parts[3].inputs[0] == model.graph.parts[1].outputs[0]);
  CHECK(model.graph.parts[3].host_id == 1);
  CHECK(read(calling(1), {.simplify = false}).graph.parts[1].scratch == 3 * 128);
  check_refused(calling(0), "in a cycle");
}

TEST_CASE("a small file cannot unfold into a huge graph") {
  TfliteWriter file;
  for (int callee = 1; callee < 30; ++callee) {
    const int x = file.tensor({4});
    file.end_subgraph({x}, {file.add_composite(callee, {file.add_composite(callee, {x}, {file.tensor({4})})},
                                               {file.tensor({4})})});
  }
  const int x = file.tensor({4});
  check_refused(file.finish({x}, {file.add(NEG, {x}, {file.tensor({4})})}), "far beyond its size");
}

TEST_CASE("contents may lie after the flatbuffer, and old biases name axis 3") {
  TfliteWriter file;
  const std::vector<float> scales{0.5F, 0.25F, 2};
  const int x = file.tensor({3}, {}, TensorType::INT8);
  const auto quantization =
      tflite::CreateQuantizationDirect(file.out, nullptr, nullptr, &scales, nullptr, {}, 0, 3);
  const int c = file.tensor({3}, {}, TensorType::INT8,
                            file.buffer(tflite::CreateBuffer(file.out, 0, 2000, 3)), quantization);
  std::string bytes = file.finish({x}, {file.add(ADD, {x, c}, {file.tensor({3}, {}, TensorType::INT8)})});
  check_refused(bytes, "past the end of the file");
  bytes.resize(2000);
  const Tensor constant = read(bytes + "abc").graph.tensors[c];
  CHECK(constant.contents.bytes[2] == std::byte{'c'});
  CHECK(constant.quantization == Quantization{scales, {0, 0, 0}, 0});
}

TEST_CASE("a cycle, a wrong shape and a foreign file are named") {
  TfliteWriter cyclic;
  const int a = cyclic.tensor({2});
  const int b = cyclic.add(NEG, {a}, {cyclic.tensor({2})});
  check_refused(cyclic.finish({}, {cyclic.add(NEG, {b}, {a})}), "cycle");
  TfliteWriter wrong;
  const int x = wrong.tensor({2});
  check_refused(wrong.finish({x}, {wrong.add(NEG, {x}, {wrong.tensor({3})})}),
                "'t1' is 3, but its inputs give 2");
  check_refused("\x89PNG\r\n\x1a\n", "not a TensorFlow Lite model");
}

TEST_CASE("every corpus model reads, and convolutional ones have no opaque part") {
  const auto folder = testing::shared_file("corpus/tflite");
  if (!folder) return;
  for (const auto& entry : std::filesystem::directory_iterator(*folder)) {
    CAPTURE(entry.path());
    const Model model = read_model(entry.path());
    const std::vector<Part>& parts = model.graph.parts;
    const auto has = [&](Op kind) {
      return std::any_of(parts.begin(), parts.end(), [&](const Part& part) { return part.op.kind == kind; });
    };
    if (has(Op::conv2d) && !has(Op::batch_matmul)) CHECK_FALSE(has(Op::opaque));
    CHECK(has_note(model, "Vela") == (model.graph.name == "person_detect_vela"));
    CHECK(read_model(entry.path(), {.weights = false}).graph.parts.size() == parts.size());
  }
  CHECK(read_model(*folder / "blazeface_fp16.tflite").graph.parts.size() == 73);
  CHECK(read_model(*folder / "mcunet_320kb_imagenet.tflite").graph.parts.size() == 68);
  CHECK(read_model(*folder / "fastestdet_shufflenetv2.tflite").graph.parts.size() == 140);
  const Graph lstm = read_model(*folder / "mnist_lstm.tflite").graph;
  CHECK(std::count_if(lstm.tensors.begin(), lstm.tensors.end(),
                      [](const Tensor& tensor) { return tensor.role == Role::state; }) == 2);
}

}  // namespace
}  // namespace sluice
