/* The board, on a computer that has a C library. */

#include <stdio.h>
#include <stdlib.h>

#include "board.h"

static void require(int done, const char* complaint) {
  if (done) return;
  fputs(complaint, stderr);
  exit(EXIT_FAILURE);
}

void board_read(size_t position, void* to, size_t bytes) {
  static FILE* file;
  if (!file) file = fopen("input.bin", "rb");
  require(file && fseek(file, (long)position, SEEK_SET) == 0 && fread(to, 1, bytes, file) == bytes,
          "input.bin is missing or too short\n");
}

void board_write(const void* from, size_t bytes) {
  FILE* file = fopen("output.bin", "wb");
  require(file && fwrite(from, 1, bytes, file) == bytes && fclose(file) == 0, "cannot write output.bin\n");
}
