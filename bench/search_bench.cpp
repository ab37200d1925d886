// The search alone. figures.py sets these figures beside those of TVM and Vela.

#include <benchmark/benchmark.h>

#include <cmath>
#include <thread>

#include "bench/generators.h"
#include "bench/simulate.h"
#include "sluice/assemble.h"
#include "sluice/ethos_u.h"
#include "sluice/model_file.h"
#include "sluice/steps.h"

namespace sluice::bench {
namespace {

using Source = std::function<Model()>;

PlanOptions on_threads(int count) {
  PlanOptions options;
  options.threads.count = count;
  return options;
}

Frontier plan_model(const Model& model, const PlanOptions& options) {
  return plan(model.graph, model.target ? *model.target : ethos_u55(256), options);
}

void time_search(benchmark::State& state, const Source& source, const PlanOptions& options) {
  const Model model = source();
  for (auto _ : state) {
    const Frontier frontier = plan_model(model, options);
    if (!frontier.exact()) return state.SkipWithError("the search hit a limit");
    state.SetIterationTime(frontier.stats().seconds);
    state.counters["parts"] = static_cast<double>(model.graph.parts.size());
    state.counters["points"] = static_cast<double>(frontier.points().size());
    state.counters["least"] = static_cast<double>(frontier.points()[0].memory);
  }
}

void add(const std::string& name, const Source& source, const PlanOptions& options = on_threads(1)) {
  benchmark::RegisterBenchmark(name.c_str(), time_search, source, options)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}

void simulate_cores(benchmark::State& state, const Source& source) {
  std::vector<TracedTask> tasks;
  PlanOptions options = on_threads(1);
  options.trace = [&](const TracedTask& task) { tasks.push_back(task); };
  const Model model = source();
  for (auto _ : state) {
    tasks.clear();
    const double work = plan_model(model, options).stats().seconds;
    // One interrupted task is enough to lengthen the critical path, so the best trace counts.
    const auto keep_best = [&](const std::string& name, int cores) {
      state.counters[name] = std::max(state.counters[name].value, work / simulate(tasks, work, cores));
    };
    for (int cores = 2; cores <= 128; cores *= 2) keep_best(std::to_string(cores), cores);
    keep_best("unlimited", static_cast<int>(tasks.size()));
  }
}

void time_stop(benchmark::State& state, const Source& source) {
  const Model model = source();
  for (auto _ : state) {
    std::stop_source stop;
    PlanOptions options;
    options.stop = stop.get_token();
    std::chrono::steady_clock::time_point asked;
    std::jthread asker([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      asked = std::chrono::steady_clock::now();
      stop.request_stop();
    });
    const Frontier frontier = plan_model(model, options);
    const auto returned = std::chrono::steady_clock::now();
    asker.join();
    if (frontier.exact()) return state.SkipWithError("the search was over before the request");
    state.SetIterationTime(std::chrono::duration<double>(returned - asked).count());
  }
}

void add_files(const std::filesystem::path& folder, const std::string& extension, const auto& add_file) {
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(SLUICE_SHARED_DIR / folder, absent)) {
    const std::filesystem::path& path = entry.path();
    if (path.extension() == extension) add_file(path.stem().string(), [path] { return read_model(path); });
  }
}

void add_graph(const std::string& name, const Source& source) {
  add("default/" + name, source);
  add("two_threads/" + name, source, on_threads(2));
  PlanOptions options = on_threads(1);
  options.space.through_waists = true;
  add("through_waists/" + name, source, options);
  options.space = {.max_cascade = 10, .max_axes = 1};
  add("production/" + name, source, options);
}

/// The budget is halfway, on a logarithmic scale, between the ends of the frontier.
void add_model(const std::string& name, const Source& source) {
  add("model/" + name, source);
  add("spill/" + name, [source] {
    Model model = source();
    model.target = ethos_u55(256);
    model.target->spill_region = model.target->constant_region;
    return model;
  });
  benchmark::RegisterBenchmark(("budget/" + name).c_str(),
                               [source](benchmark::State& state) {
                                 const std::vector<Point> points = plan_model(source(), {}).points();
                                 PlanOptions options = on_threads(1);
                                 options.goal = Goal::fastest;
                                 options.budget =
                                     static_cast<Bytes>(std::sqrt(static_cast<double>(points.front().memory) *
                                                                  static_cast<double>(points.back().memory)));
                                 time_search(state, source, options);
                               })
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}

void add_generator(const Generator& generator) {
  const std::string name(generator.name);
  const auto sized = [&](int parts) { return [make = generator.make, parts] { return Model{make(parts)}; }; };
  for (const int parts : {1'000, 10'000})
    add("large/" + name + "/" + std::to_string(parts), sized(parts), {});
  for (const int threads : {1, 2})
    add("threads/" + name + "/" + std::to_string(threads), sized(500), on_threads(threads));
  benchmark::RegisterBenchmark(("simulated/" + name).c_str(), simulate_cores, sized(500))->Iterations(3);
  benchmark::RegisterBenchmark(("stop/" + name).c_str(), time_stop, sized(1'000))
      ->UseManualTime()
      ->Iterations(5)
      ->Unit(benchmark::kMillisecond);
}

double multiply_accumulates(const Schedule& schedule) {
  double sum = 0;
  for (const Step& step : steps(schedule)) {
    const Part& part = schedule.graph->parts[step.part];
    if (step.kind != Step::Kind::run || !multiplies(part.op.kind)) continue;
    sum += static_cast<double>(volume(shape_of(step.box))) * terms_per_element(*schedule.graph, part);
  }
  return sum;
}

/// What recomputing costs in the memory that MCUNetV2 reports for MobileNetV2, and in half of it.
void camera_input(benchmark::State& state) {
  const auto path = std::filesystem::path(SLUICE_SHARED_DIR) / "corpus/tflite/mobilenet_v2_100_224.tflite";
  if (!std::filesystem::exists(path)) return state.SkipWithError("the corpus is absent");
  const Model model = read_model(path, {.external_inputs = true});
  for (auto _ : state) {
    const Frontier frontier = plan_model(model, {});
    const Schedule least = frontier.schedule(0);
    const double plain = multiply_accumulates(unstriped(least.graph, least.target));
    state.counters["least"] = static_cast<double>(least.arena());
    for (const Bytes budget : {86'000, 172'000}) {
      state.counters[std::to_string(budget)] = multiply_accumulates(*frontier.fastest_within(budget)) / plain;
    }
  }
}
BENCHMARK(camera_input)->Iterations(1);

[[maybe_unused]] const bool searches_added = [] {
  add_files("graphs", ".json", add_graph);
  add_files("corpus/tflite", ".tflite", add_model);
  for (const Generator& generator : generators()) add_generator(generator);
  add("branches/64", [] { return Model{wide_fans(1, 64)}; });
  return true;
}();

}  // namespace
}  // namespace sluice::bench
