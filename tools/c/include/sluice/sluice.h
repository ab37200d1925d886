/* Sluice's C API. The C++ headers explain the words; docs/embedding.md has an example.
 *
 * - A function that can fail returns NULL, or an error that the caller frees. Its results are then untouched.
 * - Each handle is freed by its own function, which accepts NULL. Handles may be freed in any order.
 * - Any number of threads may use a handle at once through const pointers.
 * - A struct that is all zeros asks for the defaults. Text is UTF-8, and is copied.
 */
#ifndef SLUICE_SLUICE_H
#define SLUICE_SLUICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** "0.1.0" */
const char* sluice_version(void);

/* ---- Errors ---- */

/** The same numbers as the command's exit statuses. */
typedef enum sluice_code {
  SLUICE_OK = 0,
  SLUICE_FAILURE = 1, /**< Out of memory, or a fault in Sluice. */
  SLUICE_BAD_INPUT = 2,
  SLUICE_DOES_NOT_FIT = 3,
  SLUICE_WRONG_SCHEDULE = 4
} sluice_code;

typedef struct sluice_error sluice_error;

/** SLUICE_OK for NULL. */
sluice_code sluice_error_code(const sluice_error* error);
/** Names the cause and the place. It lasts as long as the error. */
const char* sluice_error_message(const sluice_error* error);
void sluice_error_free(sluice_error* error);

/* ---- Graphs ---- */

/** A tensor has at most 7 axes, and a part's space one more, for a reduction. */
#define SLUICE_MAX_AXES 8

typedef struct sluice_shape {
  int32_t rank;
  int64_t extents[SLUICE_MAX_AXES];
} sluice_shape;

typedef enum sluice_role { SLUICE_INPUT, SLUICE_CONSTANT, SLUICE_STATE } sluice_role;

/** A tensor that no part makes. */
typedef struct sluice_tensor {
  const char* name;
  sluice_shape shape;
  const char* type; /**< "int8" if NULL. */
  sluice_role role;
  bool external; /**< The caller holds this input, and only its stripes count. */
} sluice_tensor;

/** Position o on `axis` of the output reads the positions from floor((o * scale + first) / divisor) to
 *  floor((o * scale + last) / divisor), inclusive. An `axis` of -1 reads all. 0 stands for a scale or a
 *  divisor of 1. */
typedef struct sluice_axis_map {
  int32_t axis;
  int64_t scale, divisor, first, last;
} sluice_axis_map;

/** One map for each axis of an input. */
typedef struct sluice_propagator {
  sluice_axis_map axes[SLUICE_MAX_AXES];
} sluice_propagator;

/** A tensor that a part makes. */
typedef struct sluice_result {
  const char* name;          /**< Made up if NULL. The part is called after its first result. */
  const sluice_shape* shape; /**< Inferred if NULL, where the operator allows. */
  const char* type;          /**< The first input's if NULL. */
  bool kept;                 /**< Its bytes survive to the end of the run. */
  bool external;             /**< The caller holds this output. */
} sluice_result;

typedef struct sluice_part {
  /** An operator of sluice/operator.h, such as "conv2d", or NULL for one of the host's own. */
  const char* kind;
  const char* operation; /**< What the host calls it. */
  const int32_t* inputs; /**< Tensors, weights included. */
  size_t input_count;
  const sluice_result* results; /**< NULL for one result that is all zeros. */
  size_t result_count;
  /** For the host's own operators: one per input. Without them, the part runs whole. */
  const sluice_propagator* propagators;
  int64_t scratch; /**< Bytes of fast memory that its kernel needs. */

  /* Attributes, as in sluice::Operator. 0 stands for a kernel, stride, dilation or groups of 1. */
  int64_t kernel[2], stride[2], dilation[2];
  int64_t padding[4]; /**< Top, left, bottom, right. */
  int64_t groups;
  sluice_shape axes, begin, step;
} sluice_part;

typedef struct sluice_builder sluice_builder;
typedef struct sluice_graph sluice_graph;

/** Tensors are numbered from 0 in the order in which they are added, and so are parts. */
sluice_error* sluice_builder_new(const char* name, sluice_builder** builder);
sluice_error* sluice_builder_add_tensor(sluice_builder* builder, const sluice_tensor* tensor, int32_t* id);
/** `outputs` gets a tensor for each result. */
sluice_error* sluice_builder_add_part(sluice_builder* builder, const sluice_part* part, int32_t* outputs);
/** Validates the graph and hands it over, leaving the builder empty. */
sluice_error* sluice_builder_finish(sluice_builder* builder, const int32_t* outputs, size_t output_count,
                                    sluice_graph** graph);
void sluice_builder_free(sluice_builder* builder);

/** Reads a .tflite file, an .onnx file or a part graph in JSON. */
sluice_error* sluice_graph_read(const char* path, sluice_graph** graph);
/** These last as long as the graph, and are NULL if there is no such part or tensor. */
const char* sluice_graph_part_name(const sluice_graph* graph, int32_t part);
const char* sluice_graph_tensor_name(const sluice_graph* graph, int32_t tensor);
void sluice_graph_free(sluice_graph* graph);

/* ---- Targets ---- */

typedef struct sluice_target sluice_target;

/** A built-in target, such as "ethos-u55-256", or the path of a target file. */
sluice_error* sluice_target_find(const char* name, sluice_target** target);
/** The text of a target file. */
sluice_error* sluice_target_parse(const char* json, sluice_target** target);

/** What a part costs in stripes of one shape. */
typedef struct sluice_rates {
  double cycles_per_element;
  double cycles_per_step; /**< Starts as the target's `step_cycles`. */
} sluice_rates;

/** Fills in `rates`. Many threads call it at once, and the same question must get the same answer. */
typedef void (*sluice_cost_function)(void* context, int32_t part, const sluice_shape* stripe,
                                     sluice_rates* rates);

/** Replaces the target's cost model. Each step is taken to move each operand once. `context` must outlive
 *  the frontiers and schedules that are made for the target. */
sluice_error* sluice_target_set_costs(sluice_target* target, sluice_cost_function costs, void* context);
void sluice_target_free(sluice_target* target);

/* ---- Planning ---- */

typedef enum sluice_goal { SLUICE_FRONTIER, SLUICE_FASTEST, SLUICE_LEAST_MEMORY } sluice_goal;

typedef struct sluice_options {
  sluice_goal goal;
  int64_t budget; /**< Leaves out the points above it. */
  int32_t threads;
  int32_t max_cascade;
  int32_t max_axes;
  double time_limit; /**< Seconds. */
  /** Gets the share that is done, on any thread but one at a time. Returning false ends the search. */
  bool (*progress)(void* context, double share);
  void* context;
} sluice_options;

typedef struct sluice_point {
  int64_t memory, cycles;
} sluice_point;

typedef struct sluice_frontier sluice_frontier;
typedef struct sluice_schedule sluice_schedule;

/** A NULL target is a part graph's own, or else "ethos-u55-256". `options` may be NULL. */
sluice_error* sluice_plan(const sluice_graph* graph, const sluice_target* target,
                          const sluice_options* options, sluice_frontier** frontier);
/** Least memory first, and at least one. They last as long as the frontier. */
const sluice_point* sluice_frontier_points(const sluice_frontier* frontier, size_t* count);
/** False if the search was ended early. Its schedules are still valid. */
bool sluice_frontier_exact(const sluice_frontier* frontier);
sluice_error* sluice_frontier_schedule(const sluice_frontier* frontier, size_t point,
                                       sluice_schedule** schedule);
/** Fails with SLUICE_DOES_NOT_FIT if none does, and then sets `least_budget`, unless that is NULL. */
sluice_error* sluice_frontier_fastest_within(const sluice_frontier* frontier, int64_t budget,
                                             sluice_schedule** schedule, int64_t* least_budget);
void sluice_frontier_free(sluice_frontier* frontier);

/* ---- Schedules ---- */

sluice_point sluice_schedule_point(const sluice_schedule* schedule);
/** The bytes to set aside in the fast region. */
int64_t sluice_schedule_arena(const sluice_schedule* schedule);
/** The same for each of the target's regions. They last as long as the schedule. */
const int64_t* sluice_schedule_arenas(const sluice_schedule* schedule, size_t* count);
/** Where a tensor lies whole, as inputs, outputs and constants do. Region -1 is the caller's memory. */
sluice_error* sluice_schedule_locate(const sluice_schedule* schedule, int32_t tensor, int32_t* region,
                                     int64_t* address);
/** Replays every step, and fails with SLUICE_WRONG_SCHEDULE at the first that does not hold. */
sluice_error* sluice_schedule_verify(const sluice_schedule* schedule);
/** The text of a schedule file, for a target without a cost function. */
sluice_error* sluice_schedule_json(const sluice_schedule* schedule, char** json);
void sluice_text_free(char* text);
void sluice_schedule_free(sluice_schedule* schedule);

typedef struct sluice_box {
  int32_t rank;
  int64_t begin[SLUICE_MAX_AXES], end[SLUICE_MAX_AXES];
} sluice_box;

/** A box of a tensor, and where it lies. Position x on axis i is at
 *  (start[i] + x - box.begin[i]) mod shape[i] in the row-major buffer at `address`. */
typedef struct sluice_operand {
  int32_t tensor;
  int32_t region; /**< -1 for the caller's memory. */
  int64_t address;
  sluice_box box; /**< Clipped to the tensor. */
  sluice_shape pad_before, pad_after, shape, start;
} sluice_operand;

typedef enum sluice_step_kind { SLUICE_RUN, SLUICE_COPY } sluice_step_kind;

/** Computes `box` of `part`, or copies inputs[0] to outputs[0] on its behalf. */
typedef struct sluice_step {
  sluice_step_kind kind;
  int32_t plan;
  int32_t part;
  sluice_box box;
  sluice_shape block;
  const sluice_operand* inputs;
  size_t input_count;
  const sluice_operand* outputs;
  size_t output_count;
  const sluice_operand* accumulator; /**< NULL unless a reduction is striped; see sluice::Step. */
  int64_t scratch;                   /**< An address in the fast region, or -1. */
} sluice_step;

typedef struct sluice_steps sluice_steps;

sluice_error* sluice_steps_new(const sluice_schedule* schedule, sluice_steps** steps);
/** Gives the next step, which lasts until the next call, or NULL after the last. */
sluice_error* sluice_steps_next(sluice_steps* steps, const sluice_step** step);
void sluice_steps_free(sluice_steps* steps);

#ifdef __cplusplus
}
#endif

#endif
