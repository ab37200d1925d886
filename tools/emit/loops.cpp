// Each loop nest becomes a function. A clock that another pulls along is a function of its own, so that the
// deepest cascade stays flat on the page.

#include <fmt/format.h>

#include "tools/emit/program.h"

namespace sluice::emit {
namespace {

/// The end of what the tiling covers at `tick`.
std::string end_expression(const Tiling& tiling) {
  check_range(tiling);
  const std::int64_t offset = tiling.last + tiling.divisor;
  std::string sum = tiling.advance == 1 ? "tick" : fmt::format("{} * tick", tiling.advance);
  if (offset != 0) sum += fmt::format(" {} {}", offset < 0 ? '-' : '+', std::abs(offset));
  return tiling.divisor == 1 ? sum : fmt::format("sl_floor_divide({}, {})", sum, tiling.divisor);
}

class PlanWriter {
 public:
  PlanWriter(Program& program, int number, const LoopNest& nest)
      : program_(program), nest_(nest), name_(fmt::format("plan{}", number)) {}

  void write() {
    for (const StageNest& stage : nest_.prologue) define_stage(program_, stage, fetches_);
    for (auto clock = nest_.clocks.rbegin(); clock != nest_.clocks.rend(); ++clock) {
      for (const StageNest& stage : clock->stages) define_stage(program_, stage, fetches_);
    }
    program_.fetches = std::max(program_.fetches, fetches_.count());
    program_.bands = std::max(program_.bands, static_cast<int>(nest_.bands.size()));
    if (nest_.write_back) {
      program_.sources.insert("write_back.h");
      line("");
      line("static const sl_buffer {}_home = {};", name_,
           home_initializer(program_, *last().outputs[0].home, 0));
    }
    for (int clock = clocks() - 1; clock > 0; --clock) write_clock(clock);

    line("");
    open("static void {}(sl_run* run)", name_);
    if (nest_.write_back) line("int32_t home_rows = 0;");
    for (const int fetch : fetches_.each_plan) line("run->fetched[{}] = 0;", fetch);
    for (int band = 0; band < nest_.bands.size(); ++band) {
      open("for (run->band[{0}] = 0; run->band[{0}] < {1}; ++run->band[{0}])", band, nest_.bands[band]);
    }
    write_band();
    for (int band = static_cast<int>(nest_.bands.size()) - 1; band >= 0; --band) {
      if (band == 0) write_back_after("run->band[0]");
      close();
    }
    if (nest_.write_back) line("{};", write_back("INT32_MAX"));
    close();
  }

 private:
  int clocks() const { return static_cast<int>(nest_.clocks.size()); }
  const StageNest& last() const { return nest_.clocks[0].stages.back(); }

  template <class... Values>
  void line(fmt::format_string<Values...> format, Values&&... values) {
    program_.text += std::string(indent_, ' ') + fmt::format(format, std::forward<Values>(values)...) + '\n';
  }
  template <class... Values>
  void open(fmt::format_string<Values...> format, Values&&... values) {
    line("{} {{", fmt::format(format, std::forward<Values>(values)...));
    indent_ += 2;
  }
  void close() {
    indent_ -= 2;
    line("}}");
  }

  void write_tick(int clock) {
    if (clock + 1 < clocks()) {
      line("{}_clock{}(run, ticks, {});", name_, clock + 1, end_expression(nest_.clocks[clock].feed));
    }
    for (const StageNest& stage : nest_.clocks[clock].stages)
      line("sl_run_stage(&stage{}, run, tick);", stage.part);
  }

  void write_clock(int clock) {
    line("");
    open("static void {}_clock{}(sl_run* run, int32_t* ticks, int32_t until)", name_, clock);
    open("while (ticks[{}] < sl_min(until, {}))", clock - 1, nest_.clocks[clock].ticks.end);
    line("const int32_t tick = ticks[{}]++;", clock - 1);
    write_tick(clock);
    close();
    close();
  }

  void write_band() {
    std::vector<std::int64_t> starts;
    for (int clock = 1; clock < clocks(); ++clock) starts.push_back(nest_.clocks[clock].ticks.begin);
    if (!starts.empty()) line("int32_t ticks[] = {{{}}};", fmt::join(starts, ", "));
    for (const int fetch : fetches_.each_band) line("run->fetched[{}] = 0;", fetch);
    for (const StageNest& stage : nest_.prologue) line("sl_run_stage(&stage{}, run, 0);", stage.part);
    const Clock& main = nest_.clocks[0];
    if (clocks() == 1 && main.ticks == Range{0, 1} && main.stages.size() == 1 && !nest_.write_back) {
      return line("sl_run_stage(&stage{}, run, 0);", last().part);
    }
    open("for (int32_t tick = {}; tick < {}; ++tick)", main.ticks.begin, main.ticks.end);
    write_tick(0);
    if (nest_.bands.empty()) write_back_after("tick");
    close();
    for (int clock = 1; clock < clocks(); ++clock) line("{}_clock{}(run, ticks, INT32_MAX);", name_, clock);
  }

  std::string write_back(std::string_view end) const {
    return fmt::format("sl_write_back(&stage{}, &{}_home, run, {}, home_rows, {})", last().part, name_,
                       nest_.write_back->axis, end);
  }

  void write_back_after(std::string_view index) {
    if (!nest_.write_back) return;
    const WriteBack& rule = *nest_.write_back;
    const Shape& shape = program_.graph.tensors[program_.graph.parts[last().part].outputs[0]].shape;
    line("home_rows = {};", write_back(fmt::format("sl_min(({} + 1) * {}, {}) - {}", index, rule.rows,
                                                   shape[rule.axis], rule.delay)));
  }

  Program& program_;
  const LoopNest& nest_;
  std::string name_;
  Fetches fetches_;
  int indent_ = 0;
};

}  // namespace

void define_plan(Program& program, int number, const LoopNest& nest) {
  PlanWriter(program, number, nest).write();
}

}  // namespace sluice::emit
