#include "sluice/partition.h"

#include <oneapi/tbb/parallel_for.h>

#include "engine/partition/partitioner.h"
#include "sluice/plan.h"

namespace sluice {

Partitioning partition(Graph graph, System system, const PartitionOptions& options) {
  Partitioning result;
  options.threads.execute([&] {
    // Every search joins this arena, instead of making one of its own.
    tbb::task_arena arena{tbb::task_arena::attach()};
    partitioner::Services services{.space = options.space, .stop = options.stop};
    services.plan = [&](Graph piece, Target target, const SearchSpace& space, Bytes budget) {
      PlanOptions search{{.space = space, .goal = Goal::fastest, .budget = budget}};
      search.threads.arena = &arena;
      search.stop = options.stop;
      return plan(std::move(piece), std::move(target), search);
    };
    services.for_each = [](std::size_t count, const std::function<void(std::size_t)>& work) {
      // If the host cancels the task that called us, a loop that was bound to it would skip work in silence.
      tbb::task_group_context context(tbb::task_group_context::isolated);
      tbb::parallel_for(std::size_t{0}, count, work, context);
    };
    result = partitioner::partition(std::move(graph), std::move(system), options, services);
  });
  return result;
}

}  // namespace sluice
