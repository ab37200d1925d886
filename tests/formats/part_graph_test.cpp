#include <nlohmann/json.hpp>

#include "sluice/files.h"
#include "tests/formats/complaint.h"
#include "tests/support/shared_files.h"

namespace sluice {
namespace {

using Json = nlohmann::json;

Model read(const Json& file, const ReadOptions& options = {}) {
  return read_model(ModelFormat::part_graph, file.dump(), options);
}

Json spelled_out() {
  return Json::parse(R"({
    "regions": [{"name": "FLASH"}, {"name": "SRAM", "size": "64KiB", "read_bandwidth": 16}],
    "cascade_region": "SRAM", "alignment": 16, "capabilities": {"in_place": true},
    "tensors": [{"name": "x", "shape": [9, 4, 6], "element_bytes": 2}, {"name": "y", "shape": [4, 12, 6]}],
    "parts": [{"name": "p", "kind": "block", "op": "mine", "inputs": ["x"], "output": "y",
               "propagators": [{"transform": [[2, 0, 0, 1], [0, 0.33333334, 0, 0], [0, 0, 0, 6], [0, 0, 0, 1]],
                                "offset": [-1, 0, 0]}],
               "quantum": [1, 2, 2], "subkernels": 1, "weight_input": -1,
               "blocks": [[[3, 4, 6], [1, 12, 6], 70, 8]]}],
    "inputs": ["x"], "outputs": ["y"]})");
}

TEST_CASE("matrices become exact maps") {
  Json file = spelled_out();
  const Model model = read(file);
  const Part& part = model.graph.parts[0];
  CHECK(part.propagators[0] == Propagator{AxisMap::window(0, 3, 2, 1, 1), {1, 1, 3, 0, 0}, {}});
  CHECK(part.whole_axes == PerAxis<int>{2});
  CHECK(part.blocks->blocks[0].compute_cycles == 70);
  CHECK(model.target->fast_region == 1);
  CHECK(model.target->constant_region == 0);
  CHECK(model.target->regions[1].size == 65536);
  CHECK(model.target->step_cycles == 150);
  CHECK(model.target->capabilities.in_place);
  CHECK_FALSE(model.target->capabilities.views);

  file["parts"][0]["propagators"][0]["transform"][0] = {1, 1, 0, 0};
  CHECK(read(file).graph.parts[0].propagators[0][0].axis == AxisMap::whole);
}

TEST_CASE("matrices propagate stripes as they do in TVM") {
  const auto path = testing::shared_file("vectors/propagate.json");
  if (!path) return;
  const Json cases = Json::parse(read_text_file(*path))["cases"];
  REQUIRE(!cases.empty());
  for (const Json& example : cases) {
    CAPTURE(example.dump());
    const Json& stripe = example["stripe"];
    const Json& expected = example["expect"];
    const Json file{
        {"tensors",
         {{{"name", "x"}, {"shape", expected["extent"]}}, {{"name", "y"}, {"shape", stripe["extent"]}}}},
        {"parts", {{{"name", "y"}, {"propagators", {example["propagator"]}}}}}};
    const Graph graph = read(file).graph;
    const auto needed = [&](const char* size, std::int64_t index) {
      Box made;
      for (int axis = 0; axis < stripe[size].size(); ++axis) {
        const std::int64_t begin = index * stripe["strides"][axis].get<std::int64_t>();
        made.push_back({begin, begin + stripe[size][axis].get<std::int64_t>()});
      }
      return graph.needed(graph.parts[0], 0, made);
    };
    const Box first = needed("shape", 0);
    for (int axis = 0; axis < first.size(); ++axis) {
      const int followed = graph.parts[0].propagators[0][axis].axis;
      const auto of_output = [&](const char* key, int otherwise) {
        return followed == AxisMap::whole ? otherwise : stripe[key][followed].get<int>();
      };
      CHECK(first[axis].size() == expected["shape"][axis]);
      CHECK(needed("extent", 0)[axis].size() == expected["extent"][axis]);
      CHECK(needed("shape", 1)[axis].begin - first[axis].begin == expected["strides"][axis]);
      // TVM adds the output's offset without scaling it.
      CHECK(first[axis].begin + of_output("offset", 0) == expected["offset"][axis]);
      CHECK(of_output("stripes", 1) == expected["stripes"][axis]);
      CHECK(of_output("order", 0) == expected["order"][axis]);
    }
  }
}

TEST_CASE("part graphs past the limits are refused") {
  std::string many = R"({"tensors": [], "parts": [0)";
  for (int i = 0; i < max_parts; ++i) many += ",0";
  testing::check_refused(ModelFormat::part_graph, many + "]}", "parts: there are more than 1000000");
  testing::check_refused(ModelFormat::part_graph,
                         R"({"tensors": [{"name": "x", "shape": [1, 1, 1, 1, 1, 1, 1, 1]}], "parts": []})",
                         "tensors[0].shape: there are more than 7 axes");
  Json regions = spelled_out();
  for (int i = 0; i < 63; ++i) regions["regions"].push_back({{"name", std::to_string(i)}});
  testing::check_refused(ModelFormat::part_graph, regions.dump(), "more than 64 regions");
  testing::check_refused(ModelFormat::part_graph, std::string(100'000, '['), "not valid JSON");
}

TEST_CASE("a faulty part graph is refused, with the place") {
  const auto refused = [](const char* pointer, const Json& value, std::string_view words) {
    Json file = spelled_out();
    file[Json::json_pointer(pointer)] = value;
    testing::check_refused(ModelFormat::part_graph, file.dump(), words);
  };
  refused("/parts/0/inputs/0", "z", "model: parts[0].inputs[0]: there is no tensor 'z'");
  refused("/parts/0/inputs/0", "y", "cycle");
  refused("/parts/0/output", "x", "'x' already has a value");
  refused("/parts/0/propagators/0/transform/1", {0, 1, 0}, "transform[1]: the matrix has 3 columns");
  refused("/tensors/0/shape", {9, 4}, "the matrix has 4 rows");
  refused("/tensors/0/shape", {1LL << 32, 1LL << 32, 4}, "overflows");
  refused("/tensors/0/shape/0", -1, "must be at least 0");
  refused("/tensors/1/name", "x", "already a tensor 'x'");
  refused("/tensors/0/homes", {"DRAM"}, "DRAM");
  refused("/cascade_region", "DRAM", "cascade_region");
  refused("/parts/0/quantum/0", 0, "must be at least 1");
  refused("/parts/0/propogators", 1, "unknown key");
  refused("/inputs", Json::array(), "nothing makes 'x'");
  testing::check_refused(ModelFormat::part_graph, "{}", "not a part graph");
  testing::check_refused(ModelFormat::part_graph, spelled_out().dump(), "--shape cannot resize",
                         {.shapes = {{"x", {5, 4, 6}}}});
}

TEST_CASE("the short form needs only operators and attributes") {
  Json file = Json::parse(R"({
    "tensors": [{"name": "x", "shape": [1, 8, 8, 3], "type": "float32"}],
    "parts": [
      {"op": "pad", "attrs": {"before": [0, 1, 1, 0], "after": [0, 1, 1, 0]}},
      {"op": "Conv2D", "name": "a", "attrs": {"channels": 6, "kernel": 3, "stride": [2, 2]}},
      {"op": "transposed_conv2d", "name": "b", "attrs": {"channels": 2, "kernel": 3, "stride": 2, "padding": "SAME"}},
      {"op": "resize_bilinear", "inputs": "a", "attrs": {"size": [8, 8]}, "output": "c"},
      {"op": "concat", "inputs": ["b", "c"], "attrs": {"axis": -1}},
      {"op": "split", "outputs": ["d", "e"], "attrs": {"axis": 1, "sizes": [2, 6]}},
      {"op": "slice", "inputs": "e", "attrs": {"begin": [0, 0, 1, 0], "shape": [1, 6, 4, 8], "step": [1, 1, 2, 1]}},
      {"op": "transpose", "attrs": {"axes": [0, 3, 2, 1]}, "name": "f"}]})");
  const Model model = read(file, {.external_inputs = true, .keep = {"a"}});
  const Graph& graph = model.graph;
  CHECK_FALSE(model.target);
  CHECK(graph.parts.size() == 7);
  REQUIRE(graph.outputs.size() == 2);
  CHECK(graph.tensors[graph.outputs[0]].name == "d");
  CHECK(graph.tensors[graph.outputs[1]].shape == Shape{1, 8, 4, 6});
  CHECK(graph.tensors[graph.outputs[1]].type == DataType::float32);
  CHECK(graph.tensors[graph.inputs[0]].external);
  CHECK(graph.tensors[graph.parts[0].outputs[0]].kept);

  testing::check_refused(ModelFormat::part_graph, file.dump(), "no tensor 'q' to keep", {.keep = {"q"}});
  file["parts"][1]["attrs"].erase("channels");
  testing::check_refused(ModelFormat::part_graph, file.dump(),
                         "parts[1]: its attribute \"channels\" is missing");
  file["parts"][1]["op"] = "conv2";
  testing::check_refused(ModelFormat::part_graph, file.dump(), "the operator 'conv2' is not known");
}

TEST_CASE("the sample is MobileNetV2, at any input size") {
  const ModelReader sample = open_model(testing::source_file("samples/mobilenet_v2.json"));
  const auto multiplies = [](const Graph& graph) {
    std::int64_t sum = 0;
    for (const Part& part : graph.parts) {
      if (part.inputs.size() < 3) continue;
      const Shape& output = graph.tensors[part.outputs[0]].shape;
      sum += volume(output) / output.back() * volume(graph.tensors[part.inputs[1]].shape);
    }
    return sum;
  };
  CHECK(multiplies(sample({}).graph) == 300'774'272);
  CHECK(multiplies(sample({.shapes = {{"image", {1, 448, 448, 3}}}}).graph) ==
        4 * 300'774'272LL - 3 * 1'280'000);
}

TEST_CASE("the shared part graphs read the same from their operators as from their matrices") {
  const auto folder = testing::shared_file("graphs");
  if (!folder) return;
  for (const auto& entry : std::filesystem::directory_iterator(*folder)) {
    CAPTURE(entry.path());
    Json file = Json::parse(read_text_file(entry.path()));
    const Graph full = read_model(entry.path()).graph;
    REQUIRE(full.parts.size() == file["parts"].size());
    for (Json& part : file["parts"]) {
      for (const char* key : {"kind", "propagators", "quantum", "subkernels", "weight_input", "blocks"}) {
        part.erase(key);
      }
    }
    const Graph brief = read(file, {.simplify = false}).graph;
    for (int i = 0; i < full.parts.size(); ++i) {
      const Part& part = full.parts[i];
      CAPTURE(part.name);
      CHECK(part.op.kind == brief.parts[i].op.kind);
      if (part.blocks->blocks.empty()) continue;
      Box row = whole_box(brief.space(brief.parts[i]));
      row[1].begin = row[1].end - 1;
      CHECK(full.needed(part, 0, row) == brief.needed(brief.parts[i], 0, row));
    }
  }
}

TEST_CASE("a part's errors and constants go by the name that the file gives it") {
  Json file = Json::parse(R"({"tensors": [{"name": "x", "shape": [1, 8, 8, 4], "type": "UInt8"}],
    "parts": [{"name": "stem", "op": "conv2d", "attrs": {"channels": 6}, "output": "y"},
              {"op": "depthwise"}]})");
  std::vector<std::string> names;
  const Graph graph = read(file).graph;
  for (const Tensor& tensor : graph.tensors) names.push_back(tensor.name);
  CHECK(names == std::vector<std::string>{"x", "stem/weights", "stem/bias", "y", "depthwise_conv2d_1/weights",
                                          "depthwise_conv2d_1/bias", "depthwise_conv2d_1"});
  file["parts"][0]["attrs"]["groups"] = 3;
  testing::check_refused(ModelFormat::part_graph, file.dump(), "parts[0]: part 'stem': 3 groups");
}

}  // namespace
}  // namespace sluice
