/* Fits a model file into a budget: from_c MODEL BYTES */
#include <inttypes.h>
#include <sluice/sluice.h>
#include <stdio.h>
#include <stdlib.h>

static void check(sluice_error* error) {
  if (error == NULL) return;
  fprintf(stderr, "%s\n", sluice_error_message(error));
  exit((int)sluice_error_code(error));
}

int main(int argc, char** argv) {
  if (argc != 3) return SLUICE_BAD_INPUT;

  sluice_graph* graph;
  sluice_target* target;
  sluice_frontier* frontier;
  sluice_schedule* schedule;
  const sluice_options options = {.goal = SLUICE_FASTEST, .budget = atoll(argv[2])};
  check(sluice_graph_read(argv[1], &graph));
  check(sluice_target_find("ethos-u55-256", &target));
  check(sluice_plan(graph, target, &options, &frontier));
  check(sluice_frontier_fastest_within(frontier, options.budget, &schedule, NULL));
  printf("arena %" PRId64 " bytes\n", sluice_schedule_arena(schedule));

  sluice_steps* steps;
  const sluice_step* step;
  check(sluice_steps_new(schedule, &steps));
  while (check(sluice_steps_next(steps, &step)), step != NULL) {
    printf("%s %s to %" PRId64 "\n", step->kind == SLUICE_RUN ? "run" : "copy for",
           sluice_graph_part_name(graph, step->part), step->outputs[0].address);
  }

  sluice_steps_free(steps);
  sluice_schedule_free(schedule);
  sluice_frontier_free(frontier);
  sluice_target_free(target);
  sluice_graph_free(graph);
  return 0;
}
