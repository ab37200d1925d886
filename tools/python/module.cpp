#include <csignal>

#include "sluice/command_line.h"
#include "sluice/files.h"
#include "sluice/model_file.h"
#include "sluice/sizes.h"
#include "tools/python/bindings.h"

namespace sluice::python {
namespace {

nb::object error_type(const char* name) { return nb::module_::import_("sluice.errors").attr(name); }

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise = [](const char* type, const Error& error) {
    PyErr_Format(error_type(type).ptr(), "%s", error.what());  // This copes with names that are not UTF-8.
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    raise("InputError", error);
  } catch (const OutputError& error) {
    raise("OutputError", error);
  } catch (const ScheduleError& error) {
    raise("ScheduleError", error);
  } catch (const Error& error) {
    raise("Error", error);
  }
}

/// Hears SIGINT ahead of Python, whose handlers wait for the interpreter. A thread to watch for it would cost
/// a small search more than the search itself. One lives at a time, on the main thread.
class SignalTap {
 public:
  SignalTap() {
    source = {};
    previous = PyOS_getsig(SIGINT);
    if (handled()) PyOS_setsig(SIGINT, on_signal);
  }
  SignalTap(const SignalTap&) = delete;
  SignalTap& operator=(const SignalTap&) = delete;
  ~SignalTap() {
    if (handled()) PyOS_setsig(SIGINT, previous);
  }

  static inline std::stop_source source;

 private:
  static bool handled() { return previous != SIG_DFL && previous != SIG_IGN && previous != SIG_ERR; }

  static void on_signal(int number) {
    previous(number);
    source.request_stop();  // With no callbacks on its tokens, this only changes an atomic word.
  }

  static inline PyOS_sighandler_t previous;
};

bool on_main_thread() {
  static const nb::handle main_thread =
      nb::object(nb::module_::import_("threading").attr("main_thread")).release();
  return nb::cast<unsigned long>(main_thread().attr("ident")) == PyThread_get_thread_ident();
}

int run_command(const std::vector<nb::bytes>& arguments) {
  std::vector<const char*> argv;
  for (const nb::bytes& argument : arguments) argv.push_back(argument.c_str());
  return cli::run(static_cast<int>(argv.size()), argv.data());
}

}  // namespace

void interruptible(const std::function<void(const std::stop_token&)>& work) {
  if (!on_main_thread()) {
    const nb::gil_scoped_release release;
    return work({});
  }
  do {
    {
      const SignalTap tap;
      const nb::gil_scoped_release release;
      work(SignalTap::source.get_token());
    }
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  } while (SignalTap::source.stop_requested());
}

void raise_does_not_fit(const std::string& message, nb::handle least) {
  const nb::object error = error_type("DoesNotFit")(message);
  error.attr("least") = least;
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

void add_value_methods(nb::handle type, std::vector<const char*> shown) {
  std::erase(shown, nullptr);
  const auto state = [](nb::handle self) { return self.attr("__getstate__")(); };
  const auto method = [&](const char* name, auto body, auto... extras) {
    nb::cpp_function_def(body, nb::scope(type), nb::name(name), nb::is_method(), extras...);
  };
  method(
      "__eq__",
      [=](nb::handle self, nb::handle other) {
        return self.is(other) || (self.type().is(other.type()) && state(self).equal(state(other)));
      },
      "other"_a.none());
  method("__hash__", [=](nb::handle self) { return nb::hash(state(self)); });
  method("__repr__", [shown](nb::handle self) {
    nb::list items;
    for (const char* name : shown) items.append(nb::str("{}={!r}").format(name, self.attr(name)));
    return nb::str("{}({})").format(self.type().attr("__name__"), nb::str(", ").attr("join")(items));
  });
}

Model model_of(const ModelArgument& model) {
  if (const auto* path = std::get_if<std::filesystem::path>(&model)) return read_model(*path);
  const auto* graph = std::get_if<const Graph*>(&model);
  return graph ? Model{**graph} : *std::get<const Model*>(model);
}

Bytes bytes_of(const SizeArgument& size) {
  const Bytes bytes = size.index() == 0 ? std::get<Bytes>(size) : parse_size(std::get<std::string>(size));
  if (bytes < 0) throw InputError("a size cannot be negative, but this is ", bytes);
  return bytes;
}

std::optional<std::chrono::duration<double>> time_limit_of(std::optional<double> seconds) {
  if (!seconds) return std::nullopt;
  if (!(*seconds >= 0)) throw InputError("the time limit must be 0 or more seconds");
  return std::chrono::duration<double>(*seconds);
}

}  // namespace sluice::python

NB_MODULE(_core, module) {
  using namespace sluice::python;
  nb::set_leak_warnings(false);  // Executors hold objects until the interpreter has gone.
  nb::register_exception_translator(translate);
  on_main_thread();  // Its import must not wait for the GIL while another thread waits for it.
  for (const auto bind : {bind_graph, bind_builder, bind_schedule, bind_planning, bind_sweep,
                          bind_partitioning, bind_executor}) {
    bind(module);
  }
  module.attr("version") = SLUICE_VERSION;
  module.def("parse_size", bytes_of, "size"_a, "The bytes in a size such as '256KiB'.");
  module.def("command", run_command, "argv"_a, "Runs the `sluice` command, and gives its exit status.");
}
