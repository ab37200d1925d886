#pragma once

#include <span>
#include <string>

#include "sluice/error.h"
#include "sluice/model.h"
#include "sluice/sluice.h"

struct sluice_error {
  sluice_code code;
  std::string message;
};

struct sluice_graph {
  sluice::Model model;
};

struct sluice_target {
  sluice::Target target;
};

namespace sluice::c {

class DoesNotFit : public Error {
  using Error::Error;
};

/// The exception that is being handled.
sluice_error* current_error() noexcept;

template <class Work>
sluice_error* guarded(Work work) noexcept try {
  work();
  return nullptr;
} catch (...) {
  return current_error();
}

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) throw InputError("`", name, "` is NULL");
  return *pointer;
}

/// Hands the caller a new handle to what `make` returns.
template <class Handle, class Make>
sluice_error* create(Handle** result, Make make) noexcept {
  return guarded([&] {
    Handle*& handle = required(result, "the result");
    handle = new Handle{make()};
  });
}

template <class T>
std::span<const T> items(const T* first, std::size_t count, const char* name) {
  return {count == 0 ? nullptr : &required(first, name), count};
}

inline std::string text(const char* given, const char* otherwise = "") { return given ? given : otherwise; }

inline sluice_shape to_c(const Shape& shape) {
  sluice_shape result{static_cast<std::int32_t>(shape.size())};
  std::copy(shape.begin(), shape.end(), result.extents);
  return result;
}

}  // namespace sluice::c
