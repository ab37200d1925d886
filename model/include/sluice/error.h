#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace sluice {

/// Everything that Sluice throws. "Does not fit" and "stopped early" are results, not errors.
class Error : public std::runtime_error {
 public:
  /// The message is the pieces, streamed one after another.
  template <class... Pieces>
  explicit Error(const Pieces&... pieces) : std::runtime_error(join(pieces...)) {}

 private:
  template <class... Pieces>
  static std::string join(const Pieces&... pieces) {
    std::ostringstream text;
    (text << ... << pieces);
    return text.str();
  }
};

/// A graph, target, option or file is at fault. The message names the cause and the place.
class InputError : public Error {
  using Error::Error;
};

/// A schedule does not hold for its graph and target.
class ScheduleError : public Error {
  using Error::Error;
};

/// A fault in Sluice itself.
class InternalError : public Error {
  using Error::Error;
};

}  // namespace sluice
