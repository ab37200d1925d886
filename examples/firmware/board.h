/* What main.c needs of a board. Here the input is the file input.bin, and the output is output.bin. */
#ifndef BOARD_H
#define BOARD_H

#include <stddef.h>

void board_read(size_t position, void* to, size_t bytes);
void board_write(const void* from, size_t bytes);

#endif
