#pragma once

#include <nanobind/ndarray.h>

#include <chrono>
#include <functional>
#include <stop_token>

#include "sluice/array.h"
#include "sluice/model.h"
#include "tools/python/record.h"

namespace sluice::python {

using namespace nb::literals;

// In the order in which they depend on each other.
void bind_graph(nb::module_& module);
void bind_builder(nb::module_& module);
void bind_schedule(nb::module_& module);
void bind_planning(nb::module_& module);
void bind_sweep(nb::module_& module);
void bind_partitioning(nb::module_& module);
void bind_executor(nb::module_& module);

using ModelArgument = std::variant<const Graph*, const Model*, std::filesystem::path>;
using SizeArgument = std::variant<Bytes, std::string>;
using ArrayArgument = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

Model model_of(const ModelArgument& model);
Bytes bytes_of(const SizeArgument& size);
Array array_of(const ArrayArgument& array);
std::optional<std::chrono::duration<double>> time_limit_of(std::optional<double> seconds);

/// Raises sluice.DoesNotFit.
[[noreturn]] void raise_does_not_fit(const std::string& message, nb::handle least = nb::none());

/// Runs `work` without the GIL. Ctrl-C asks it to stop and then raises whatever Python's handler raises; if
/// that is nothing, `work` starts again. It may only poll the token.
void interruptible(const std::function<void(const std::stop_token&)>& work);

}  // namespace sluice::python
