#pragma once

#include "sluice/assemble.h"
#include "sluice/builder.h"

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

}  // namespace sluice::testing
