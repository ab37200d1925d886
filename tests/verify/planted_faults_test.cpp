#include <doctest/doctest.h>

#include "sluice/error.h"
#include "sluice/verify.h"
#include "tests/verify/fixtures.h"

namespace sluice::testing {
namespace {

/// Two 3x3 convolutions on 12x8x4. The first makes two rows a step, into a ring of four.
Graph two_convolutions() {
  Builder net;
  return net.finish({net.conv2d(net.conv2d(net.input("x", {1, 12, 8, 4}), window(3)), window(3))});
}

Schedule cascade() { return scheduled(two_convolutions(), {{{{0, Making::rolling, 2}, {1}}, {1, 1, 8, 4}}}); }

Buffer& buffer_of(Schedule& schedule, BufferKind kind, TensorId tensor = -1) {
  const auto found = std::find_if(
      schedule.buffers.begin(), schedule.buffers.end(),
      [&](const Buffer& buffer) { return buffer.kind == kind && (tensor < 0 || buffer.tensor == tensor); });
  REQUIRE(found != schedule.buffers.end());
  return *found;
}

void replay_steps(const Schedule& schedule, const std::vector<Step>& list) {
  Replay replay(schedule);
  for (const Step& step : list) replay.perform(step);
  replay.finish();
}

/// The same schedule, for a graph that has been changed behind its back.
template <class Change>
Schedule with_graph(Schedule schedule, const Change& change) {
  Graph graph = *schedule.graph;
  change(graph);
  schedule.graph = std::make_shared<Graph>(std::move(graph));
  return schedule;
}

TEST_CASE("a sound cascade verifies") {
  const Replayed replayed = verify(cascade());
  CHECK(replayed.runs >= 12 + 6);
  CHECK(replayed.copies == 0);
}

TEST_CASE("a ring one row short is caught, however honest its bytes") {
  Schedule schedule = cascade();
  Buffer& ring = buffer_of(schedule, BufferKind::rolling);
  REQUIRE(ring.shape[1] == 4);
  ring.shape[1] = 3;
  CHECK_CAUGHT(verify(schedule), "overwritten");
  ring.shape[1] = 2;
  CHECK_CAUGHT(verify(schedule), "does not lie within");
}

TEST_CASE("faults in what is declared") {
  Schedule schedule = cascade();
  SUBCASE("too few bytes for the shape") {
    buffer_of(schedule, BufferKind::rolling).bytes -= 1;
    CHECK_CAUGHT(verify(schedule), "needs 128");
  }
  SUBCASE("an address that overlaps by one byte") {
    const Buffer& input = buffer_of(schedule, BufferKind::whole, 0);
    buffer_of(schedule, BufferKind::rolling).address = input.address + input.bytes - 1;
    schedule.arenas[0] += 1000;
    CHECK_CAUGHT(verify(schedule), "collide");
  }
  SUBCASE("a plan's memory understated") {
    schedule.memory = --schedule.plans[0].memory;
    CHECK_CAUGHT(verify(schedule), "live buffers cover 896");
  }
  SUBCASE("the peak understated") {
    --schedule.memory;
    CHECK_CAUGHT(verify(schedule), "peak is 896");
  }
  SUBCASE("the arena understated") {
    --schedule.arenas[0];
    CHECK_CAUGHT(verify(schedule), "reach 896");
  }
  SUBCASE("a plan's cycles understated") {
    schedule.cycles = schedule.plans[0].cycles -= 3;
    CHECK_CAUGHT(verify(schedule), "its steps take");
  }
  SUBCASE("the total of cycles understated") {
    --schedule.cycles;
    CHECK_CAUGHT(verify(schedule), "its plans take");
  }
  SUBCASE("a part left out") {
    schedule.plans[0].stages.pop_back();
    CHECK_CAUGHT(verify(schedule), "is in no plan");
  }
  SUBCASE("a buffer of no tensor") {
    schedule.buffers[0].tensor = 99;
    CHECK_CAUGHT(verify(schedule), "does not exist");
  }
}

TEST_CASE("a schedule must suit its target") {
  Schedule schedule = cascade();
  Target target = three_memories();
  const char* words = "";
  SUBCASE("size") { target.regions[0].size = 895, words = "has only 895"; }
  SUBCASE("alignment") { target.alignment = 256, words = "multiples of the alignment"; }
  SUBCASE("channels") { target.buffer_channels = 16, words = "multiple of 1x1x1x16"; }
  SUBCASE("rings") { target.capabilities.rolling_buffers = false, words = "no rolling buffers"; }
  schedule.target = std::make_shared<Target>(target);
  CHECK_CAUGHT(verify(schedule), words);
}

TEST_CASE("every swap of a producer's step with its consumer's is caught") {
  const Schedule schedule = cascade();
  const std::vector<Step> list = recorded(schedule);
  int swaps = 0;
  for (int i = 0; i + 1 < list.size(); ++i) {
    if (list[i].part != 0 || list[i + 1].part != 1) continue;
    std::vector<Step> swapped = list;
    std::swap(swapped[i], swapped[i + 1]);
    CHECK_CAUGHT(replay_steps(schedule, swapped), "not made yet");
    ++swaps;
  }
  CHECK(swaps >= 5);
}

TEST_CASE("every step that is dropped or repeated is caught") {
  const Schedule schedule = cascade();
  const std::vector<Step> list = recorded(schedule);
  for (int i = 0; i < list.size(); ++i) {
    std::vector<Step> changed = list;
    changed.erase(changed.begin() + i);
    CHECK_THROWS_AS(replay_steps(schedule, changed), ScheduleError);
    changed.insert(changed.begin() + i, 2, list[i]);
    CHECK_CAUGHT(replay_steps(schedule, changed), "its steps take");
  }
}

TEST_CASE("faults within a step") {
  const Schedule schedule = cascade();
  std::vector<Step> list = recorded(schedule);
  Operand& rows = list.back().inputs[0];
  const char* words = "";
  SUBCASE("it reads too little") { ++rows.box[1].begin, words = "it must use [0:1, 10:12"; }
  SUBCASE("it looks in the wrong row") {
    rows.start[1] = (rows.start[1] + 1) % 4, words = "not all in buffer";
  }
  SUBCASE("it looks at the wrong address") { ++rows.address, words = "does not lie within"; }
  SUBCASE("it pads the wrong side") { std::swap(rows.pad_before, rows.pad_after), words = "pads"; }
  CHECK_CAUGHT(replay_steps(schedule, list), words);
}

TEST_CASE("an overwrite that comes too soon is caught") {
  const Schedule schedule = scheduled(two_convolutions(), {{{{0}, {1}}, {1, 2, 8, 4}, Reuse::overwrite, 0}});
  CHECK(verify(schedule).copies > 0);
  // Outputs moved up by a few rows land on input rows that are still to be read.
  Schedule moved = schedule;
  for (Buffer& buffer : moved.buffers) {
    if (buffer.region == 0 && buffer.kind != BufferKind::whole) buffer.address += 1000;
  }
  buffer_of(moved, BufferKind::whole, moved.graph->outputs[0]).address += 4 * 32;
  moved.memory = moved.plans[0].memory += 4 * 32;
  moved.arenas[0] += 1000;
  CHECK_CAUGHT(verify(moved), "of 'x', which is not all in buffer");
}

TEST_CASE("a part in place must not destroy what a view of its input still needs") {
  Builder net;
  const TensorId x = net.input("x", {1, 4, 4, 2});
  const TensorId flat = net.reshape(x, {1, 32});
  const Schedule schedule =
      scheduled(net.finish({net.clamp(flat, relu)}),
                {{{{0}}, {1, 32}, Reuse::view}, {{{1}}, {1, 32}, Reuse::in_place, flat}});
  CHECK(verify(schedule).runs == 1);

  Schedule kept = with_graph(schedule, [&](Graph& graph) { graph.tensors[x].kept = true; });
  CHECK_CAUGHT(replay_steps(kept, recorded(schedule)), "at the end, 'x' is not whole");
  buffer_of(kept, BufferKind::whole, x).last_plan = 1;
  CHECK_CAUGHT(replay_steps(kept, recorded(schedule)), "at the end, 'x' is not whole");

  Schedule apart = schedule;
  buffer_of(apart, BufferKind::whole, x).address += 32;
  apart.arenas[0] = apart.memory = apart.plans[0].memory = 64;
  CHECK_CAUGHT(verify(apart), "is not where the view");
}

TEST_CASE("a streamed reduction must take in every term once") {
  Builder net;
  const Schedule schedule =
      scheduled(net.finish({net.mean(net.input("x", {1, 6, 4, 2}), {1, 2})}), {{{{0}}, {1, 1, 1, 2, 2}}});
  std::vector<Step> list = recorded(schedule);
  REQUIRE(list.size() == 3);
  replay_steps(schedule, list);
  SUBCASE("a term left out") {
    list.erase(list.begin() + 1);
    CHECK_CAUGHT(replay_steps(schedule, list), "do not hold the first 4 terms");
  }
  SUBCASE("no accumulator") {
    list[0].accumulator.reset();
    CHECK_CAUGHT(replay_steps(schedule, list), "has no accumulator");
  }
}

TEST_CASE("copies must come before the step that reads them") {
  Graph graph = two_convolutions();
  graph.tensors[0].external = true;
  const Schedule schedule =
      scheduled(graph, {{{{0, Making::rolling, 0, {Access::copy_slices}}, {1}}, {1, 3, 8, 4}}});
  std::vector<Step> list = recorded(schedule);
  replay_steps(schedule, list);
  REQUIRE(list[0].kind == Step::Kind::copy);
  std::swap(list[0], list[1]);
  CHECK_CAUGHT(replay_steps(schedule, list), "not made yet");
}

TEST_CASE("state is read before it is replaced, if the graph says so") {
  Builder net;
  const TensorId x = net.input("x", {4});
  const TensorId state = net.declare({"state", {4}, DataType::int8, Role::state});
  Graph graph = net.finish({net.add(x, state)});
  graph.parts.push_back({.name = "update", .inputs = {x}, .outputs = {state}});
  CHECK(verify(scheduled(graph, {{{{0}}, {4}}, {{{1}}, {4}}})).runs == 2);
  CHECK_THROWS_AS(verify(scheduled(graph, {{{{1}}, {4}}, {{{0}}, {4}}})), ScheduleError);
}

TEST_CASE("a kernel must have its scratch") {
  const Schedule schedule = cascade();
  const Schedule hungry = with_graph(schedule, [](Graph& graph) { graph.parts[1].scratch = 500; });
  CHECK_CAUGHT(replay_steps(hungry, recorded(schedule)), "500 bytes of scratch");
}

TEST_CASE("a huge tensor costs no more than its steps") {
  Builder net;
  const TensorId x = net.input("x", {1, 65536, 65536, 1}, DataType::float32);
  const Schedule schedule = scheduled(net.finish({net.conv2d(net.conv2d(x, window(3)), window(3))}),
                                      {{{{0}, {1}}, {1, 4096, 4096, 1}}});
  CHECK(verify(schedule).runs >= 2 * 16 * 16);
}

}  // namespace
}  // namespace sluice::testing
