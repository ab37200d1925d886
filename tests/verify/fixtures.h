#pragma once

#include <doctest/doctest.h>

#include "sluice/assemble.h"
#include "sluice/builder.h"
#include "sluice/error.h"
#include "sluice/generic_model.h"
#include "sluice/verify.h"

#define CHECK_CAUGHT(call, words) CHECK_THROWS_WITH_AS(call, doctest::Contains(words), ScheduleError)

namespace sluice::testing {

/// A quick memory, a slow one for constants, and a third to spill to.
inline Target three_memories() {
  return {
      .name = "three memories",
      .regions = {{"sram", unlimited, 8, 8}, {"flash", unlimited, 1, 1, 20, 20}, {"dram", unlimited, 2, 2}},
      .constant_region = 1,
      .spill_region = 2,
      .step_cycles = 10};
}

/// The same memories, on a processor whose work takes time.
inline Target small_processor() {
  Target target = three_memories();
  target.cost_model = std::make_shared<GenericModel>(Throughput{4, 1, 2, 1});
  return target;
}

inline Convolution window(std::int64_t size, std::int64_t stride = 1) {
  return {.window = {.kernel = {size, size}, .stride = {stride, stride}}};
}

/// The schedule that follows from choices made by hand.
inline Schedule scheduled(Graph graph, std::vector<Plan> plans, Target target = three_memories()) {
  Schedule schedule{std::make_shared<Graph>(std::move(graph)), std::make_shared<Target>(std::move(target)),
                    std::move(plans)};
  derive(schedule);
  assign_addresses(schedule);
  return schedule;
}

inline std::vector<Step> recorded(const Schedule& schedule) {
  std::vector<Step> list;
  for (const Step& step : steps(schedule)) list.push_back(step);
  return list;
}

}  // namespace sluice::testing
