/* Elements of any type that change places, or pass through a table: padding, concatenation, slices,
   transposition, gathering, nearest-neighbour resizing, and every function of one small integer. */
#ifndef SL_MOVE_H
#define SL_MOVE_H

#include "params.h"
#include "walk.h"

static inline int32_t sl_source_at(const sl_source* source, int32_t x) {
  return source->index ? source->index[x] : source->start + source->step * x;
}

static inline void sl_move_run(uint8_t* to, size_t to_bytes, const uint8_t* from, size_t from_bytes,
                               int32_t count, const uint8_t* table) {
  if (!table) {
    sl_copy_bytes(to, from, (size_t)count * to_bytes);
  } else if (from_bytes == 1 && to_bytes == 1) {
    for (int32_t i = 0; i < count; ++i) to[i] = table[from[i]];
  } else {
    for (int32_t i = 0; i < count; ++i, from += from_bytes, to += to_bytes) {
      uint16_t bits = *from;
      if (from_bytes == sizeof bits) sl_copy_bytes(&bits, from, sizeof bits);
      sl_copy_bytes(to, table + bits * to_bytes, to_bytes);
    }
  }
}

static inline void sl_move_piece(const sl_piece* piece, const sl_box* box, const sl_view* input,
                                 const sl_view* output) {
  const int32_t last = box->rank - 1, rank = input->layout->rank;
  const size_t from_bytes = input->layout->bytes, to_bytes = output->layout->bytes;
  int32_t along = rank - 1; /* The input axis that changes within a run. */
  for (int32_t axis = 0; axis < rank; ++axis) {
    const sl_source* source = &piece->sources[axis];
    if (source->axis == last && (source->step != 0 || source->index)) along = axis;
  }
  const sl_source* source = &piece->sources[along];
  const int in_order = along == rank - 1 && source->axis == last && source->step == 1 && !source->index;
  const size_t stride = sl_stride(input->layout, along);
  int32_t at[SL_MAX_RANK], from[SL_MAX_RANK] = {0}, run = 0;
  for (int more = sl_start(box, at); more; more = sl_next(box, at, run)) {
    run = sl_rest(box, at);
    uint8_t* to = sl_at(output, at, &run);
    for (int32_t axis = 0; axis < rank; ++axis) {
      from[axis] = sl_source_at(&piece->sources[axis], at[piece->sources[axis].axis]);
    }
    if (in_order) {
      const uint8_t* values = sl_at(input, from, &run);
      sl_move_run(to, to_bytes, values, from_bytes, run, piece->table);
      continue;
    }
    from[along] = input->origin[along];
    const uint8_t* line = sl_element(input, from);
    for (int32_t i = 0; i < run; ++i, to += to_bytes) {
      const int32_t x = sl_source_at(source, at[source->axis] + (source->axis == last ? i : 0));
      sl_move_run(to, to_bytes, line + (size_t)sl_slot(input, along, x) * stride, from_bytes, 1,
                  piece->table);
    }
  }
}

static inline void sl_fill(const sl_box* box, const sl_view* output, const uint8_t* element) {
  const size_t bytes = output->layout->bytes;
  int32_t at[SL_MAX_RANK], run = 0;
  for (int more = sl_start(box, at); more; more = sl_next(box, at, run)) {
    run = sl_rest(box, at);
    uint8_t* to = sl_at(output, at, &run);
    for (size_t byte = 0; byte < bytes; ++byte) {
      for (int32_t i = 0; i < run; ++i) to[(size_t)i * bytes + byte] = element[byte];
    }
  }
}

static void sl_move(const void* params, const sl_step* step) {
  const sl_move_params* move = params;
  if (move->fill) sl_fill(&step->box, step->outputs, move->fill);
  for (int32_t i = 0; i < move->count; ++i) {
    const sl_piece* piece = &move->pieces[i];
    sl_box box = piece->box;
    for (int32_t axis = 0; axis < box.rank && !move->unstriped; ++axis) {
      sl_cut(&box, axis, step->box.begin[axis], step->box.end[axis]);
    }
    sl_move_piece(piece, &box, &step->inputs[piece->input], &step->outputs[piece->output]);
  }
}

#endif
