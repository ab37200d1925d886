#pragma once

#include <doctest/doctest.h>

#include "sluice/error.h"
#include "sluice/model_file.h"

namespace sluice::testing {

/// Checks that reading the bytes fails with a message that has these words in it.
inline void check_refused(ModelFormat format, const std::string& bytes, std::string_view words,
                          const ReadOptions& options = {}) {
  std::string message = "it was read";
  try {
    read_model(format, bytes, options);
  } catch (const InputError& error) {
    message = error.what();
  }
  CHECK_MESSAGE(message.find(words) != std::string::npos, "expected: ", words, "; got: ", message);
}

}  // namespace sluice::testing
