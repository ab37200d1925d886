#include "tools/cli/interrupt.h"

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <mutex>

namespace sluice::cli {
namespace {

std::atomic<bool> pressed;

void on_interrupt(int /*signal*/) {
  pressed = true;
  std::signal(SIGINT, SIG_DFL);
}

}  // namespace

// A signal handler may not request a stop, so a thread passes the news on.
Interrupt::Interrupt() {
  pressed = false;
  previous_handler_ = std::signal(SIGINT, on_interrupt);
  watcher_ = std::jthread([this](const std::stop_token& over) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleep;
    while (!pressed && !over.stop_requested()) {
      sleep.wait_for(lock, over, std::chrono::milliseconds(10), [] { return false; });
    }
    if (pressed) source_.request_stop();
  });
}

Interrupt::~Interrupt() { std::signal(SIGINT, previous_handler_); }

}  // namespace sluice::cli
