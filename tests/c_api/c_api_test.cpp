#include <doctest/doctest.h>

#include "sluice/builder.h"
#include "sluice/ethos_u.h"
#include "sluice/plan.h"
#include "sluice/sluice.h"
#include "sluice/steps.h"

namespace {

void succeeds(sluice_error* error) {
  const std::string message = sluice_error_message(error);
  sluice_error_free(error);
  REQUIRE(message == "");
}

void fails(sluice_error* error, sluice_code code, const std::string& words) {
  CHECK(sluice_error_code(error) == code);
  CHECK_MESSAGE(std::string(sluice_error_message(error)).find(words) != std::string::npos, words);
  sluice_error_free(error);
}

struct Handles {
  Handles() { succeeds(sluice_builder_new("net", &builder)); }
  Handles(const Handles&) = delete;
  ~Handles() {
    sluice_builder_free(builder);
    sluice_graph_free(graph);
    sluice_target_free(target);
    sluice_frontier_free(frontier);
    sluice_schedule_free(schedule);
    sluice_steps_free(steps);
  }

  /// A 3x3 convolution, then a 3-row filter of the host's own that halves the height.
  void build() {
    const sluice_tensor image{.name = "image", .shape = {4, {1, 32, 32, 8}}};
    const sluice_tensor weights{.shape = {4, {32, 3, 3, 8}}, .role = SLUICE_CONSTANT};
    int32_t operands[2];
    succeeds(sluice_builder_add_tensor(builder, &image, &operands[0]));
    succeeds(sluice_builder_add_tensor(builder, &weights, &operands[1]));
    const sluice_part conv{
        .kind = "conv2d", .inputs = operands, .input_count = 2, .kernel = {3, 3}, .padding = {1, 1, 1, 1}};
    int32_t middle = 0;
    succeeds(sluice_builder_add_part(builder, &conv, &middle));
    const sluice_shape shape{4, {1, 16, 32, 32}};
    const sluice_result result{.name = "small", .shape = &shape};
    const sluice_propagator reads{{{0}, {1, 2, 1, -1, 1}, {2}, {3}}};
    const sluice_part filter{nullptr, "filter", &middle, 1, &result, 1, &reads};
    succeeds(sluice_builder_add_part(builder, &filter, &output));
    succeeds(sluice_builder_finish(builder, &output, 1, &graph));
  }

  int32_t output = 0;
  sluice_builder* builder = nullptr;
  sluice_graph* graph = nullptr;
  sluice_target* target = nullptr;
  sluice_frontier* frontier = nullptr;
  sluice_schedule* schedule = nullptr;
  sluice_steps* steps = nullptr;
};

sluice::Frontier same_in_cpp() {
  sluice::Builder net;
  const auto x = net.conv2d(net.input("image", {1, 32, 32, 8}),
                            {.channels = 32, .window = {.kernel = {3, 3}}, .bias = false});
  const auto y = net.custom("filter", {x}, {1, 16, 32, 32}, {{{0}, {1, 2, 1, -1, 1}, {2}, {3}}});
  return sluice::plan(net.finish({y}), sluice::ethos_u55(256));
}

void check_same(const sluice_operand& seen, const sluice::Operand& operand) {
  CHECK(seen.tensor == operand.tensor);
  CHECK(seen.address == operand.address);
  REQUIRE(seen.box.rank == operand.box.size());
  for (int i = 0; i < seen.box.rank; ++i) {
    CHECK(sluice::Range{seen.box.begin[i], seen.box.end[i]} == operand.box[i]);
    CHECK(seen.start.extents[i] == operand.start[i]);
    CHECK(seen.shape.extents[i] == operand.shape[i]);
    CHECK(seen.pad_before.extents[i] == operand.pad_before[i]);
  }
}

}  // namespace

TEST_CASE_FIXTURE(Handles, "C gets the frontier and the steps that C++ gets") {
  build();
  succeeds(sluice_plan(graph, nullptr, nullptr, &frontier));
  const sluice::Frontier expected = same_in_cpp();
  size_t count = 0;
  const sluice_point* points = sluice_frontier_points(frontier, &count);
  REQUIRE(count == expected.points().size());
  for (size_t i = 0; i < count; ++i)
    CHECK(sluice::Point{points[i].memory, points[i].cycles} == expected.points()[i]);
  CHECK(sluice_frontier_exact(frontier));
  CHECK(std::string(sluice_graph_part_name(graph, 1)) == "small");
  CHECK(sluice_graph_part_name(graph, 2) == nullptr);

  succeeds(sluice_frontier_schedule(frontier, 0, &schedule));
  succeeds(sluice_schedule_verify(schedule));
  char* json = nullptr;
  succeeds(sluice_schedule_json(schedule, &json));
  CHECK(std::string(json).find("\"small\"") != std::string::npos);
  sluice_text_free(json);
  int32_t region = -1;
  int64_t address = -1;
  succeeds(sluice_schedule_locate(schedule, output, &region, &address));
  CHECK(region == 0);
  CHECK(address + 16 * 32 * 32 <= sluice_schedule_arena(schedule));

  // The walk outlives all that it came from.
  succeeds(sluice_steps_new(schedule, &steps));
  sluice_schedule_free(std::exchange(schedule, nullptr));
  sluice_frontier_free(std::exchange(frontier, nullptr));
  sluice_graph_free(std::exchange(graph, nullptr));
  const sluice::Schedule least = expected.schedule(0);
  const sluice_step* seen = nullptr;
  for (const sluice::Step& step : sluice::steps(least)) {
    succeeds(sluice_steps_next(steps, &seen));
    REQUIRE(seen != nullptr);
    CHECK(seen->part == step.part);
    check_same(seen->inputs[0], step.inputs[0]);
    check_same(seen->outputs[0], step.outputs[0]);
  }
  succeeds(sluice_steps_next(steps, &seen));
  CHECK(seen == nullptr);
}

TEST_CASE_FIXTURE(Handles, "A budget that is too small gives the least that works") {
  build();
  succeeds(sluice_plan(graph, nullptr, nullptr, &frontier));
  int64_t least = 0;
  fails(sluice_frontier_fastest_within(frontier, 100, &schedule, &least), SLUICE_DOES_NOT_FIT, "needs");
  CHECK(schedule == nullptr);
  succeeds(sluice_frontier_fastest_within(frontier, least, &schedule, nullptr));
  CHECK(sluice_schedule_arena(schedule) == least);
}

TEST_CASE_FIXTURE(Handles, "The host's cost function sets the cycles of each part") {
  build();
  succeeds(sluice_target_parse(R"({"base": "cortex-m7", "step_cycles": 0})", &target));
  double per_element[] = {100, 1000};
  const auto costs = [](void* context, int32_t part, const sluice_shape*, sluice_rates* rates) {
    rates->cycles_per_element = static_cast<double*>(context)[part];
  };
  succeeds(sluice_target_set_costs(target, costs, per_element));
  const sluice_options options{.goal = SLUICE_FASTEST};
  succeeds(sluice_plan(graph, target, &options, &frontier));
  succeeds(sluice_frontier_schedule(frontier, 0, &schedule));
  CHECK(sluice_schedule_point(schedule).cycles == 100 * 32 * 32 * 32 + 1000 * 16 * 32 * 32);
}

TEST_CASE_FIXTURE(Handles, "The progress callback can end the search") {
  build();
  const sluice_options options{.threads = 1, .progress = [](void*, double) { return false; }};
  succeeds(sluice_plan(graph, nullptr, &options, &frontier));
  CHECK_FALSE(sluice_frontier_exact(frontier));
  succeeds(sluice_frontier_schedule(frontier, 0, &schedule));
  succeeds(sluice_schedule_verify(schedule));
}

TEST_CASE_FIXTURE(Handles, "Bad input is an error that names the cause") {
  int32_t id = 7;
  const auto add = [&](const sluice_tensor& tensor) {
    return sluice_builder_add_tensor(builder, &tensor, &id);
  };
  fails(add({.shape = {9}}), SLUICE_BAD_INPUT, "rank");
  fails(add({.type = "int7"}), SLUICE_BAD_INPUT, "int8");
  const sluice_part part{.kind = "tanh", .inputs = &id, .input_count = 1};
  fails(sluice_builder_add_part(builder, &part, &output), SLUICE_BAD_INPUT, "7");
  fails(sluice_graph_read("absent.tflite", &graph), SLUICE_BAD_INPUT, "absent.tflite");
  fails(sluice_target_find("z80", &target), SLUICE_BAD_INPUT, "ethos-u55-256");
  fails(sluice_target_parse("{", &target), SLUICE_BAD_INPUT, "JSON");
  fails(sluice_plan(nullptr, nullptr, nullptr, &frontier), SLUICE_BAD_INPUT, "`graph` is NULL");
}
