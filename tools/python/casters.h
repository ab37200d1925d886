#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "sluice/names.h"
#include "sluice/schedule.h"
#include "sluice/search_options.h"

// Sluice's small types as Python's own: shapes are tuples, ranges are ranges, and enumerations are words.

namespace nanobind::detail {

template <class T>
struct type_caster<boost::container::static_vector<T, sluice::max_rank + 1>> {
  NB_TYPE_CASTER(sluice::PerAxis<T>, io_name("collections.abc.Sequence", "tuple") + const_name("[") +
                                         make_caster<T>::Name + io_name("]", ", ...]"))

  bool from_python(handle source, uint32_t flags, cleanup_list* cleanup) noexcept {
    make_caster<std::vector<T>> items;
    if (!items.from_python(source, flags, cleanup) || items.value.size() > value.capacity()) return false;
    value.assign(items.value.begin(), items.value.end());
    return true;
  }

  static handle from_cpp(const Value& items, rv_policy, cleanup_list* cleanup) noexcept {
    object result = steal(PyTuple_New(std::ssize(items)));
    for (Py_ssize_t i = 0; result.is_valid() && i < std::ssize(items); ++i) {
      const handle item = make_caster<T>::from_cpp(items[i], rv_policy::copy, cleanup);
      if (!item.is_valid()) return {};
      PyTuple_SetItem(result.ptr(), i, item.ptr());
    }
    return result.release();
  }
};

/// For a type that stands in Python as `Plain`. `Convert::from` may throw to refuse a value.
template <class T, class Plain, class Convert>
struct ConvertingCaster {
  NB_TYPE_CASTER(T, Convert::name)

  bool from_python(handle source, uint32_t, cleanup_list*) noexcept try {
    value = Convert::from(cast<Plain>(source));
    return true;
  } catch (const std::exception&) {
    return false;
  }

  static handle from_cpp(const T& item, rv_policy, cleanup_list*) noexcept try {
    return cast(Convert::to(item)).release();
  } catch (const std::exception&) {
    return {};
  }
};

template <class T, T (*named)(std::string_view)>
struct AsName {
  static constexpr auto name = const_name("str");
  static T from(std::string_view text) { return named(text); }
  static auto to(const T& item) { return sluice::to_string(item); }
};

struct AsRange {
  static constexpr auto name = const_name("range");
  static sluice::Range from(const object& range) {
    return {cast<std::int64_t>(range.attr("start")), cast<std::int64_t>(range.attr("stop"))};
  }
  static object to(sluice::Range range) {
    return handle(reinterpret_cast<PyObject*>(&PyRange_Type))(range.begin, range.end);
  }
};

struct AsBytes {
  static constexpr auto name = const_name("bytes");
  static sluice::Contents from(const bytes& given) {
    if (given.size() == 0) return {};
    const auto copy = std::make_shared<std::string>(given.c_str(), given.size());
    return {std::as_bytes(std::span(*copy)), copy};
  }
  static bytes to(const sluice::Contents& contents) {
    return bytes(contents.bytes.data(), contents.bytes.size());
  }
};

template <>
struct type_caster<sluice::Op>
    : ConvertingCaster<sluice::Op, std::string_view, AsName<sluice::Op, sluice::op_named>> {};
template <>
struct type_caster<sluice::DataType> : ConvertingCaster<sluice::DataType, std::string_view,
                                                        AsName<sluice::DataType, sluice::data_type_named>> {};
template <>
struct type_caster<sluice::Layout>
    : ConvertingCaster<sluice::Layout, std::string_view, AsName<sluice::Layout, sluice::layout_named>> {};
template <>
struct type_caster<sluice::Range> : ConvertingCaster<sluice::Range, object, AsRange> {};
template <>
struct type_caster<sluice::Contents> : ConvertingCaster<sluice::Contents, bytes, AsBytes> {};

template <class Enum>
struct AsWord;

/// Gives each value of an enumeration its word, in order. It belongs in this namespace.
#define SLUICE_WORDS(Enum, ...)                                                       \
  template <>                                                                         \
  struct AsWord<Enum> {                                                               \
    static constexpr auto name = const_name("typing.Literal[" #__VA_ARGS__ "]");      \
    static constexpr std::string_view words[] = {__VA_ARGS__};                        \
    static Enum from(std::string_view word) {                                         \
      const auto found = std::ranges::find(words, word);                              \
      if (found == std::end(words)) throw cast_error();                               \
      return static_cast<Enum>(found - words);                                        \
    }                                                                                 \
    static std::string_view to(Enum value) { return words[static_cast<int>(value)]; } \
  };                                                                                  \
  template <>                                                                         \
  struct type_caster<Enum> : ConvertingCaster<Enum, std::string_view, AsWord<Enum>> {}

SLUICE_WORDS(sluice::Access, "in_place", "copy_whole", "copy_slices");
SLUICE_WORDS(sluice::BufferKind, "whole", "rolling", "recompute", "copy", "staging", "accumulator",
             "scratch");
SLUICE_WORDS(sluice::Goal, "frontier", "fastest", "least_memory");
SLUICE_WORDS(sluice::Making, "rolling", "recompute");
SLUICE_WORDS(sluice::Reuse, "none", "view", "in_place", "overwrite");
SLUICE_WORDS(sluice::Role, "activation", "constant", "state");
SLUICE_WORDS(sluice::Sampling, "asymmetric", "align_corners", "half_pixel");
SLUICE_WORDS(sluice::Sharing, "none", "in_place", "view");

}  // namespace nanobind::detail
