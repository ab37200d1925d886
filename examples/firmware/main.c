/* Runs a model of one input and one output, from `sluice emit --prefix model`. */

#include "board.h"
#include "model.h"

/* Words, so that it is aligned. */
static uint32_t arena[(MODEL_ARENA_BYTES + 3) / 4];

#ifdef MODEL_INPUT0_ROW_BYTES /* From --external-inputs. */
static void read_row(void* context, int input, size_t row, size_t offset, size_t bytes, void* to) {
  (void)context, (void)input;
  board_read(row * MODEL_INPUT0_ROW_BYTES + offset, to, bytes);
}
#endif

int main(void) {
#ifdef MODEL_INPUT0_ROW_BYTES
  model_run(arena, read_row, NULL);
#else
  board_read(0, model_input0(arena), MODEL_INPUT0_BYTES);
  model_run(arena);
#endif
  board_write(model_output0(arena), MODEL_OUTPUT0_BYTES);
  return 0;
}
