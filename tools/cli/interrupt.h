#pragma once

#include <stop_token>
#include <thread>

namespace sluice::cli {

/// While one lives, the first Ctrl-C is a request to stop, and only a second ends the process.
class Interrupt {
 public:
  Interrupt();
  Interrupt(const Interrupt&) = delete;
  Interrupt& operator=(const Interrupt&) = delete;
  ~Interrupt();

  std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  void (*previous_handler_)(int);
  std::jthread watcher_;
};

}  // namespace sluice::cli
