#include "tools/c/handles.h"

namespace {

/// Reporting a lack of memory must not need any.
const sluice_error out_of_memory{SLUICE_FAILURE, "out of memory"};

sluice_error* describe_current() try { throw; } catch (const sluice::InputError& error) {
  return new sluice_error{SLUICE_BAD_INPUT, error.what()};
} catch (const sluice::c::DoesNotFit& error) {
  return new sluice_error{SLUICE_DOES_NOT_FIT, error.what()};
} catch (const sluice::ScheduleError& error) {
  return new sluice_error{SLUICE_WRONG_SCHEDULE, error.what()};
} catch (const std::bad_alloc&) {
  throw;
} catch (const std::exception& error) {
  return new sluice_error{SLUICE_FAILURE, error.what()};
} catch (...) {
  return new sluice_error{SLUICE_FAILURE, "a callback threw an exception"};
}

}  // namespace

sluice_error* sluice::c::current_error() noexcept try {
  return describe_current();
} catch (const std::bad_alloc&) {
  return const_cast<sluice_error*>(&out_of_memory);
}

const char* sluice_version() { return SLUICE_VERSION; }

sluice_code sluice_error_code(const sluice_error* error) { return error ? error->code : SLUICE_OK; }

const char* sluice_error_message(const sluice_error* error) { return error ? error->message.c_str() : ""; }

void sluice_error_free(sluice_error* error) {
  if (error != &out_of_memory) delete error;
}
