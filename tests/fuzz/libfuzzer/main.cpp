#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>

#include "tests/fuzz/readers.h"

namespace {

const sluice::testing::Reader* chosen = nullptr;

}  // namespace

/// libFuzzer leaves arguments that start with two dashes to its target.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  std::string names;
  for (const auto& reader : sluice::testing::readers()) {
    names.append(" ").append(reader.name);
    for (const char* argument : std::span(*arguments, *count)) {
      if (argument == "--reader=" + std::string(reader.name)) chosen = &reader;
    }
  }
  if (chosen != nullptr) return 0;
  std::cerr << "pass --reader=NAME, with one of:" << names << '\n';
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen->accepts({reinterpret_cast<const char*>(data), size});
  return 0;
}
