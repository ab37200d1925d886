/* The board, on a bare Cortex-M with no C library. Files are reached by Arm's semihosting. */

#include <stdint.h>

#include "board.h"

enum { OPEN = 0x01, PRINT = 0x04, WRITE = 0x05, READ = 0x06, SEEK = 0x0a, EXIT = 0x18 };
enum { FOR_READING = 1, FOR_WRITING = 5, SUCCEEDED = 0x20026, FAILED = 0x20023 };

#define UNTOUCHED 0xa5a5a5a5u
#define COUNTER (*(volatile uint32_t*)0x40028018) /* An MPS2 board's. It counts from reset, at 25 MHz. */

/* From cortex_m.ld. */
extern uint32_t stack_start[], stack_end[], zeros_start[], zeros_end[];

int main(void);

/* The compiler may call these two even where the source does not. */
void* memcpy(void* to, const void* from, size_t bytes) {
  while (bytes-- > 0) ((volatile uint8_t*)to)[bytes] = ((const uint8_t*)from)[bytes];
  return to;
}

void* memset(void* to, int value, size_t bytes) {
  while (bytes-- > 0) ((volatile uint8_t*)to)[bytes] = (uint8_t)value;
  return to;
}

static int ask_host(int request, const void* arguments) {
  register int result __asm__("r0") = request;
  register const void* block __asm__("r1") = arguments;
  __asm__ volatile("bkpt 0xab" : "+r"(result) : "r"(block) : "memory");
  return result;
}

static void require(int done, const char* complaint) {
  if (done) return;
  ask_host(PRINT, complaint);
  ask_host(EXIT, (const void*)FAILED);
}

void board_read(size_t position, void* to, size_t bytes) {
  static int file;
  if (!file) file = ask_host(OPEN, (uintptr_t[]){(uintptr_t) "input.bin", FOR_READING, 9});
  require(ask_host(SEEK, (uintptr_t[]){file, position}) == 0 &&
              ask_host(READ, (uintptr_t[]){file, (uintptr_t)to, bytes}) == 0,
          "input.bin is missing or too short\n");
}

void board_write(const void* from, size_t bytes) {
  const int file = ask_host(OPEN, (uintptr_t[]){(uintptr_t) "output.bin", FOR_WRITING, 10});
  require(ask_host(WRITE, (uintptr_t[]){file, (uintptr_t)from, bytes}) == 0, "cannot write output.bin\n");
}

static void print(const char* label, size_t count) {
  char text[] = "          0\n";
  for (char* digit = text + 10; count > 0; count /= 10) *digit-- = (char)('0' + count % 10);
  ask_host(PRINT, label);
  ask_host(PRINT, text);
}

void reset(void) {
  volatile uint32_t* word = stack_start;
  const uintptr_t frame = (uintptr_t)stack_end - 128; /* This function's. */
  while ((uintptr_t)word < frame) *word++ = UNTOUCHED;
  for (word = zeros_start; word < zeros_end;) *word++ = 0;
  require(main() == 0, "main failed\n");
  for (word = stack_start; *word == UNTOUCHED;) ++word;
  print("bytes of stack used:", (size_t)(stack_end - word) * sizeof *word);
  print("bytes of RAM linked:", (size_t)(zeros_end - stack_start) * sizeof *word);
  print("microseconds:       ", COUNTER / 25);
  ask_host(EXIT, (const void*)SUCCEEDED);
}

static void fault(void) { require(0, "the processor faulted\n"); }

__attribute__((section(".vectors"), used)) static const struct {
  uint32_t* stack;
  void (*handlers[3])(void);
} vectors = {stack_end, {reset, fault, fault}};
