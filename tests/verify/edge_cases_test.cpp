// Small graphs of the kinds that broke other planners. Those that are about file formats, or that need
// values, are with the readers' and the executor's tests.

#include "sluice/explain.h"
#include "sluice/plan.h"
#include "sluice/schedule_file.h"
#include "tests/verify/fixtures.h"

namespace sluice::testing {
namespace {

Target without_spilling() {
  Target target = small_processor();
  target.spill_region.reset();
  return target;
}

/// The frontier's schedules, each verified.
std::vector<Schedule> all_verified(const Graph& graph, const Target& target = without_spilling()) {
  const Frontier frontier = plan(graph, target);
  std::vector<Schedule> schedules;
  for (std::size_t point = 0; point < frontier.points().size(); ++point) {
    CAPTURE(point);
    CHECK_NOTHROW(verify(schedules.emplace_back(frontier.schedule(point))));
  }
  return schedules;
}

/// All of an image network as one cascade whose last part makes `height` rows a step.
Schedule in_rows(const Graph& graph, std::int64_t height, Making making = Making::rolling,
                 std::int64_t rows = 0) {
  Plan plan{.stripe = graph.space(graph.parts.back())};
  plan.stripe[1] = height;
  for (PartId id = 0; id < graph.parts.size(); ++id) plan.stages.push_back({id, making, id == 0 ? rows : 0});
  return scheduled(graph, {plan}, without_spilling());
}

/// Verifies the cascade at every stripe height, with each kind of buffer, and then the frontier.
void check_every_height(const Graph& graph, bool chain = true) {
  for (std::int64_t height = 1; height <= graph.space(graph.parts.back())[1]; ++height) {
    CAPTURE(height);
    CHECK_NOTHROW(verify(in_rows(graph, height, Making::recompute)));
    for (std::int64_t rows = 0; rows <= (chain ? 4 : 0); ++rows) {
      CAPTURE(rows);
      if (rows > graph.space(graph.parts[0])[1]) break;
      CHECK_NOTHROW(verify(in_rows(graph, height, Making::rolling, rows)));
    }
  }
  all_verified(graph);
}

const Buffer& home_of(const Schedule& schedule, TensorId tensor) {
  const auto found = std::ranges::find_if(schedule.buffers, [&](const Buffer& buffer) {
    return buffer.kind == BufferKind::whole && buffer.tensor == tensor;
  });
  REQUIRE(found != schedule.buffers.end());
  return *found;
}

/// Whether the tensor lives to the end, and no other buffer ever lies on its bytes.
bool undisturbed(const Schedule& schedule, TensorId tensor) {
  const Buffer& own = home_of(schedule, tensor);
  return own.first_plan == 0 && own.last_plan + 1 == schedule.plans.size() &&
         std::ranges::none_of(schedule.buffers, [&](const Buffer& other) {
           return &other != &own && other.region == own.region && other.address < own.address + own.bytes &&
                  own.address < other.address + other.bytes;
         });
}

TEST_CASE("identical branches give the same bytes in every run, at any thread count") {
  Builder net;
  const TensorId x = net.input("x", {1, 8, 8, 4});
  const TensorId left = net.conv2d(x, window(3));
  const Graph graph = net.finish({net.add(left, net.conv2d(x, window(3)))});
  const auto saved = [&](int threads) {
    PlanOptions options;
    options.threads.count = threads;
    const Frontier frontier = plan(graph, without_spilling(), options);
    std::string text;
    for (std::size_t i = 0; i < frontier.points().size(); ++i) text += to_json(frontier.schedule(i));
    return text;
  };
  const std::string first = saved(1);
  for (const int threads : {1, 2, 16}) {
    for (int run = 0; run < 100; ++run) REQUIRE(saved(threads) == first);
  }
}

TEST_CASE("rows are still in their buffers around an upsampling") {
  for (const Op kind : {Op::resize_nearest, Op::resize_bilinear}) {
    Builder net;
    const TensorId x = net.conv2d(net.input("x", {1, 7, 7, 2}), window(3));
    check_every_height(net.finish({net.conv2d(net.resize(kind, x, 14, 14), window(5))}));
  }
}

TEST_CASE("rows are still in their buffers before a transposed convolution") {
  for (const int kernel : {2, 3, 4}) {
    Builder net;
    const TensorId x = net.conv2d(net.input("x", {1, 7, 7, 2}), window(3));
    check_every_height(net.finish({net.transposed_conv2d(x, window(kernel, 2))}));
  }
}

TEST_CASE("a producer stays inside its buffer when its last column is never read") {
  Builder net;
  Convolution valid = window(3, 2);
  valid.padding = Padding::given;
  const Graph graph = net.finish({net.conv2d(net.conv2d(net.input("x", {1, 10, 10, 2}), window(1)), valid)});
  check_every_height(graph);
  for (const std::int64_t width : {1, 2, 3}) {
    CHECK_NOTHROW(verify(scheduled(graph, {{{{0}, {1}}, {1, 1, width, 2}}})));
  }
}

TEST_CASE("padding is only at a tensor's true edges") {
  for (int size = 7; size <= 12; ++size) {
    for (int stride = 2; stride <= 4; ++stride) {
      for (int kernel = 2; kernel <= 5; ++kernel) {
        INFO("size ", size, ", stride ", stride, ", kernel ", kernel);
        Builder net;
        const TensorId x = net.conv2d(net.input("x", {1, size, size, 2}), window(kernel));
        const Graph graph = net.finish({net.conv2d(x, window(kernel, stride))});
        check_every_height(graph);
        const Schedule schedule = in_rows(graph, 1);
        for (const Step& step : steps(schedule)) {
          const Operand& image = step.inputs[0];
          CHECK((image.pad_before[1] == 0 || image.box[1].begin == 0));
          CHECK((image.pad_after[1] == 0 || image.box[1].end == size));
        }
      }
    }
  }
}

TEST_CASE("a short last stripe is made before it is read") {
  Builder net;
  const Graph graph =
      net.finish({net.conv2d(net.conv2d(net.input("x", {1, 34, 4, 2}), window(3)), window(3, 2))});
  check_every_height(graph);
  const std::vector<Step> list = recorded(in_rows(graph, 3, Making::rolling, 4));
  CHECK(list.back().part == 1);
  CHECK(list.back().box[1] == Range{15, 17});
}

TEST_CASE("a tensor is intact until both of its readers have read it") {
  Builder net;
  const TensorId x = net.conv2d(net.input("image", {1, 9, 9, 4}), window(3));
  Convolution valid = window(3);
  valid.padding = Padding::given;
  const TensorId left = net.depthwise_conv2d(net.pad(x, {0, 1, 1, 0}, {0, 1, 1, 0}), valid);
  check_every_height(net.finish({net.add(left, net.conv2d(x, window(1)))}), false);
}

TEST_CASE("a part does not run in place on a view of a tensor that is read later") {
  Builder net;
  const TensorId x = net.input("x", {1, 8, 8, 4});
  const TensorId clamped = net.clamp(net.reshape(x, {1, 256}), relu);
  const Graph graph = net.finish({clamped, net.conv2d(x, window(3))});
  Target in_order = without_spilling();
  in_order.capabilities.reorder = false;
  for (const Schedule& schedule : all_verified(graph, in_order)) {
    CHECK(home_of(schedule, clamped).address != home_of(schedule, x).address);
  }
  all_verified(graph);
}

TEST_CASE("kernels as large as their maps are never worse than unstriped") {
  Builder net;
  TensorId x = net.input("x", {1, 8, 8, 4});
  for (int layer = 0; layer < 3; ++layer) x = net.conv2d(x, window(7));
  const std::vector<Schedule> schedules = all_verified(net.finish({x}));
  const Schedule plain = unstriped(schedules[0].graph, schedules[0].target);
  CHECK(std::ranges::any_of(schedules, [&](const Schedule& schedule) {
    return schedule.memory <= plain.memory && schedule.cycles <= plain.cycles;
  }));
}

TEST_CASE("scratch and odd sizes are counted with their alignment") {
  Builder net;
  const TensorId y = net.conv2d(net.input("x", {1, 7, 5, 3}), {.channels = 5, .window = {.kernel = {3, 3}}});
  net.last_part().scratch = 500;
  Target target = without_spilling();
  target.alignment = 16;
  target.capabilities.overwrite = false;
  const Schedule least = all_verified(net.finish({y}), target).front();
  CHECK(least.memory == 112 + 176 + 512);
  CHECK(least.arena() == least.memory);
}

TEST_CASE("the least budget works, and any less says so") {
  Builder net;
  TensorId x = net.input("x", {1, 20, 20, 3});
  for (const int channels : {16, 32, 4})
    x = net.conv2d(x, {.channels = channels, .window = {.kernel = {3, 3}}});
  const Graph graph = net.finish({x});
  const Bytes least = plan(graph, without_spilling()).fastest_within(0).schedule.arena();
  for (const Bytes budget : {least, least - 1, least / 10}) {
    for (const Goal goal : {Goal::frontier, Goal::fastest, Goal::least_memory}) {
      PlanOptions options;
      options.budget = budget;
      options.goal = goal;
      const Fit fit = plan(graph, without_spilling(), options).fastest_within(budget);
      CHECK(fit.fits == (budget == least));
      CHECK(fit.schedule.arena() == least);
      CHECK(!explain(fit.schedule, peak_plan(fit.schedule)).holders.empty());
    }
  }
}

TEST_CASE("a kept input survives, and other tensors still share memory") {
  Builder net;
  const TensorId input = net.input("x", {1, 8, 8, 4});
  net.tensor(input).kept = true;
  TensorId x = input;
  for (int layer = 0; layer < 6; ++layer) x = net.clamp(net.conv2d(x, window(3)), relu);
  for (const Schedule& schedule : all_verified(net.finish({x}))) {
    CHECK(undisturbed(schedule, input));
    CHECK(schedule.arena() < 5 * 256);
  }
}

TEST_CASE("state that only the middle part touches is never shared") {
  Builder net;
  const TensorId state = net.declare({.name = "state", .shape = {1, 8, 8, 4}, .role = Role::state});
  const TensorId x = net.add(net.conv2d(net.input("x", {1, 8, 8, 4}), window(3)), state);
  for (const Schedule& schedule : all_verified(net.finish({net.conv2d(x, window(3))}))) {
    CHECK(undisturbed(schedule, state));
  }
}

TEST_CASE("graphs with loose ends have valid schedules") {
  Builder net;
  const TensorId x = net.input("x", {1, 4, 4, 4});
  SUBCASE("no parts") {
    const Schedule only = all_verified(net.finish({x})).front();
    CHECK(only.arena() == 64);
    CHECK(only.cycles == 0);
  }
  SUBCASE("a split with an unread output") {
    for (const int axis : {1, 3}) {
      Builder copy = net;
      CHECK(all_verified(copy.finish({copy.conv2d(copy.split(x, axis, {1, 3})[1], window(3))}))[0].memory >=
            64);
    }
  }
  SUBCASE("an unread input") {
    net.input("unread", {100});
    CHECK(all_verified(net.finish({net.conv2d(x, window(3))}))[0].memory >= 164);
  }
}

TEST_CASE("the outputs of one part may have different homes") {
  for (const int external : {0, 1}) {
    Builder net;
    const std::vector<TensorId> halves = net.split(net.input("x", {1, 8, 8, 4}), 3, {1, 3});
    net.tensor(halves[external]).external = true;
    all_verified(net.finish(halves), small_processor());
  }
}

TEST_CASE("empty tensors and scalars") {
  Builder net;
  SUBCASE("a concat of nothing and something") {
    const TensorId nothing = net.input("nothing", {0, 4});
    CHECK(all_verified(net.finish({net.concat({nothing, net.input("rows", {3, 4})}, 0)}))[0].memory == 12);
  }
  SUBCASE("a scalar has one element") {
    const TensorId scalar = net.input("scalar", {}, DataType::float32);
    CHECK(all_verified(net.finish({net.clamp(scalar, relu)}))[0].memory == 4);
  }
}

TEST_CASE("a vast tensor has its exact size, and one that overflows is an error") {
  Builder net;
  const TensorId x = net.input("x", {65536, 65536}, DataType::float32);
  const Frontier frontier = plan(net.finish({net.clamp(x, relu)}), without_spilling());
  CHECK(frontier.points()[0].memory == Bytes{4} << 32);
  CHECK_NOTHROW(verify(frontier.schedule(0)));

  Builder larger;
  CHECK_THROWS_WITH_AS(larger.finish({larger.input("x", {1 << 30, 1 << 30, 1 << 30})}),
                       doctest::Contains("overflow"), InputError);
}

}  // namespace
}  // namespace sluice::testing
