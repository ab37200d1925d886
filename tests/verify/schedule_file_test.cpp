#include "sluice/schedule_file.h"

#include <random>

#include "sluice/plan.h"
#include "tests/support/random_graph.h"
#include "tests/verify/fixtures.h"

namespace sluice::testing {
namespace {

Schedule read_back(const std::string& text, const Schedule& like) {
  const ScheduleFile file(text, "s.json");
  return file.schedule(like.graph, file.target() ? std::make_shared<Target>(*file.target()) : like.target);
}

Schedule named_cascade() {
  Builder net;
  const TensorId x = net.conv2d(net.input("x", {1, 12, 8, 4}), window(3));
  net.last_part().name = "a";
  const TensorId y = net.conv2d(x, window(3));
  net.last_part().name = "b";
  return scheduled(net.finish({y}), {{{{0, Making::rolling, 2}, {1}}, {1, 1, 8, 4}}}, small_processor());
}

TEST_CASE("a schedule comes back from its file unchanged") {
  for (int seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    Graph graph = random_graph(seed);
    graph.tensors[graph.inputs[0]].external = seed % 3 == 0;
    const Frontier frontier = plan(graph, small_processor());
    for (std::size_t point = 0; point < frontier.points().size(); point += 3) {
      const Schedule schedule = frontier.schedule(point);
      const std::string text = to_json(schedule);
      const Schedule again = read_back(text, schedule);
      CHECK(again.buffers == schedule.buffers);
      CHECK(to_json(again) == text);
    }
  }
}

TEST_CASE("a graph's settings have its inputs' shapes, in the source model's order") {
  Builder net;
  const TensorId x = net.input("x", {1, 12, 8, 4});
  net.tensor(x).source_axes = {0, 3, 1, 2};
  const Schedule schedule = plan(net.finish({net.conv2d(x, window(3))}), small_processor()).schedule(0);
  const ScheduleFile file(to_json(schedule, settings_of(*schedule.graph)), "s.json");
  CHECK(file.settings().read_options().shapes == InputShapes{{"x", {1, 4, 12, 8}}});
}

TEST_CASE("a file of choices alone is costed, by index or by name") {
  const Schedule wanted = named_cascade();
  for (const char* stages : {R"([{"part": 0, "rows": 2}, 1])", R"([{"part": "a", "rows": 2}, "b"])"}) {
    const std::string text =
        std::string(R"({"plans": [{"stripe": [1, 1, 8, 4], "stages": )") + stages + "}]}";
    CHECK(ScheduleFile(text, "s.json").choices_only());
    CHECK(to_json(read_back(text, wanted)) == to_json(wanted));
  }
}

TEST_CASE("a malformed file is bad input, with the place") {
  const Schedule like = named_cascade();
  for (const auto& example : std::vector<std::pair<const char*, const char*>>{
           {R"({"parts": []})", "not a schedule file"},
           {R"({"plans": [], "version": 2})", "reads version 1, not 2"},
           {R"({"plans": [{"stages": []}]})", "plans[0].stages: a plan needs at least one part"},
           {R"({"plans": [{"stages": [0, 1], "stripes": [1]}]})", "unknown key \"stripes\""},
           {R"({"plans": [{"stages": [{"part": 0, "making": "ring"}, 1]}]})", "one of rolling, recompute"},
           {R"({"plans": [{"stages": [0, 1], "reuse": "overwrite"}]})", "\"reused\" is missing"}}) {
    CHECK_THROWS_WITH_AS(read_back(example.first, like), doctest::Contains(example.second), InputError);
  }
}

TEST_CASE("choices and claims that do not hold are wrong schedules") {
  const Schedule like = named_cascade();
  for (const auto& example : std::vector<std::pair<const char*, const char*>>{
           {R"({"plans": [{"stages": ["c"]}]})", "no part 'c'"},
           {R"({"plans": [{"stages": ["a"]}]})", "'b' never runs"},
           {R"({"plans": [{"stages": ["b"]}, {"stages": ["a"]}]})", "runs before 'a'"},
           {R"({"plans": [{"stages": [0, 1], "stripe": [1, 0, 8, 4]}]})", "axis 1"},
           {R"({"plans": [{"stages": [0, 1]}], "memory": "1KiB"})", "claims 1024 bytes"},
           {R"({"plans": [{"stages": [0, 1]}], "cycles": 7})", "claims 7 cycles"},
           {R"({"plans": [], "model": {"fingerprint": "0123456789abcdef"}})", "another model"}}) {
    CHECK_CAUGHT(verify(read_back(example.first, like)), example.second);
  }
}

TEST_CASE("a fingerprint follows geometry, not names") {
  Graph graph = *named_cascade().graph;
  const std::string original = fingerprint(graph);
  graph.name = graph.parts[0].name = graph.tensors[0].name = "renamed";
  CHECK(fingerprint(graph) == original);
  ++graph.parts[1].propagators[0][1].last;
  CHECK(fingerprint(graph) != original);
}

TEST_CASE("no wrong number in a file gets past a clear error") {
  std::mt19937_64 random(1);
  const std::array wrong{
      "0", "1", "2", "3", "7", "64", "-1", "1000000", "1099511627776", "1152921504606846976"};
  int refused = 0;
  for (int seed = 0; seed < 30; ++seed) {
    const Schedule schedule = plan(random_graph(seed), small_processor()).schedule(0);
    const std::string text = to_json(schedule);
    for (int trial = 0; trial < 50; ++trial) {
      const std::size_t from = text.find("\"memory\"");
      const std::size_t at = text.find_first_of("0123456789", from + random() % (text.size() - from));
      if (at == text.npos) continue;
      std::string edited = text;
      edited.replace(at, text.find_first_not_of("0123456789", at) - at, wrong[random() % wrong.size()]);
      CAPTURE(edited);
      try {
        const Schedule accepted = read_back(edited, schedule);
        verify(accepted);
        CHECK(accepted.memory == schedule.memory);
        CHECK(accepted.cycles == schedule.cycles);
      } catch (const InputError&) {
        ++refused;
      } catch (const ScheduleError&) {
        ++refused;
      }
    }
  }
  CHECK(refused > 700);
}

}  // namespace
}  // namespace sluice::testing
