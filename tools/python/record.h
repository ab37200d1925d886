#pragma once

#include "tools/python/casters.h"

namespace sluice::python {

namespace nb = nanobind;

template <class T, class Value, bool is_cached>
struct Field {
  const char* name;
  Value T::*member;
  bool shown = false;  ///< In `repr`.
};

template <class T, class Value>
Field<T, Value, false> field(const char* name, Value T::*member) {
  return {name, member, true};
}

/// A field that `repr` leaves out.
template <class T, class Value>
Field<T, Value, false> quiet(const char* name, Value T::*member) {
  return {name, member};
}

/// A quiet field that is converted only once, so that `graph.parts[i]` takes constant time.
template <class T, class Value>
Field<T, Value, true> cached(const char* name, Value T::*member) {
  return {name, member};
}

template <class Value>
struct Frozen {
  using Type = nb::typed<nb::object, Value>;
  static nb::object of(const Value& value) { return nb::cast(value, nb::rv_policy::copy); }
};

template <class Item>
struct Frozen<std::vector<Item>> {
  using Type = nb::typed<nb::tuple, Item, nb::ellipsis>;
  static nb::object of(const std::vector<Item>& items) {
    return nb::tuple(nb::cast(items, nb::rv_policy::copy));
  }
};

template <class T, class Value>
void add_field(nb::class_<T>& type, Field<T, Value, false> field) {
  type.def_ro(field.name, field.member, nb::rv_policy::copy);
}

template <class T, class Value>
void add_field(nb::class_<T>& type, Field<T, Value, true> field) {
  type.def_prop_ro(field.name, [field](nb::pointer_and_handle<T> self) {
    const auto cache = nb::borrow<nb::dict>(self.h.attr("__dict__"));
    if (!cache.contains(field.name)) cache[field.name] = Frozen<Value>::of(self.p->*field.member);
    return nb::borrow<typename Frozen<Value>::Type>(cache[field.name]);
  });
}

/// Gives a type that has `__getstate__` its equality, its hash and, from these attributes, its `repr`.
void add_value_methods(nb::handle type, std::vector<const char*> shown);

template <class>
struct Anything {
  template <class T>
  operator T() const;
};

/// Binds a struct as a read-only value that compares, prints and pickles by its fields.
template <class T, class... Values, bool... is_cached>
nb::class_<T> record(nb::handle scope, const char* name, const char* doc,
                     Field<T, Values, is_cached>... fields) {
  static_assert(
      !requires {
        T{Anything<Values>()..., Anything<T>()};
      },
      "a field that is not listed would not pickle");
  auto type = (is_cached || ...) ? nb::class_<T>(scope, name, doc, nb::dynamic_attr())
                                 : nb::class_<T>(scope, name, doc);
  (add_field(type, fields), ...);
  type.def("__getstate__",
           [=](const T& self) { return nb::make_tuple<nb::rv_policy::copy>(self.*fields.member...); });
  type.def("__setstate__", [=](T& self, const nb::tuple& state) {
    if (state.size() != sizeof...(fields))
      throw nb::value_error("it was pickled by another version of Sluice");
    T value;
    std::size_t next = 0;
    ((value.*fields.member = nb::cast<Values>(state[next++])), ...);
    new (&self) T(std::move(value));
  });
  add_value_methods(type, {(fields.shown ? fields.name : nullptr)...});
  return type;
}

}  // namespace sluice::python
