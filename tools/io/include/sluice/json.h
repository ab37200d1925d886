#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sluice/error.h"

namespace sluice {

/// A value in a parsed JSON document, which it keeps alive. Asking it for what it is not throws an
/// InputError with its place: "net.json: parts[3].inputs[0]: expected a whole number, found text".
class JsonValue {
 public:
  /// The member of an object, which must be there.
  JsonValue operator[](std::string_view key) const;
  /// The member of an object, unless it is absent or null.
  std::optional<JsonValue> find(std::string_view key) const;
  /// The members of an object, sorted by key.
  std::vector<std::pair<std::string, JsonValue>> members() const;
  /// Refuses any other key of an object, listing these.
  void allow_keys(std::initializer_list<std::string_view> keys) const;
  /// The elements of an array.
  std::vector<JsonValue> items() const;

  /// 3.0 and 1e3 count as whole numbers.
  std::int64_t integer(std::int64_t low = std::numeric_limits<std::int64_t>::min(),
                       std::int64_t high = std::numeric_limits<std::int64_t>::max()) const;
  double number() const;
  /// A speed or a factor: a number from 1e-6 to 1e12.
  double rate() const;
  bool boolean() const;
  const std::string& text() const;
  /// A number of bytes, or text that `parse_size` reads.
  std::int64_t bytes() const;
  /// The position, among `names`, of this text in any letter case.
  int one_of(std::initializer_list<std::string_view> names) const;

  /// Runs `work`. Any InputError that it throws gains this value's place.
  template <class Work>
  auto within(Work work) const {
    try {
      return work();
    } catch (const InputError& error) {
      reject(error.what());
    }
  }
  /// What `parse` makes of this text, within it.
  template <class Parse>
  auto parsed(Parse parse) const {
    const std::string& written = text();
    return within([&] { return parse(written); });
  }

  bool is_null() const;
  bool is_number() const;
  bool is_text() const;
  bool is_array() const;
  bool is_object() const;

  /// "net.json: parts[3].inputs[0]". It searches the document, so it is for errors only.
  std::string place() const;

  template <class... Pieces>
  [[noreturn]] void reject(const Pieces&... pieces) const {
    throw InputError(place(), ": ", pieces...);
  }

 private:
  struct Document;
  friend JsonValue parse_json(std::string_view text, std::string source);

  JsonValue(std::shared_ptr<const Document> document, const nlohmann::json& value)
      : document_(std::move(document)), value_(&value) {}
  void expect(bool holds, std::string_view kind) const;

  std::shared_ptr<const Document> document_;
  const nlohmann::json* value_;
};

/// Parses JSON, with or without comments and a byte order mark. Throws InputError with `source`, the line and
/// the column.
JsonValue parse_json(std::string_view text, std::string source);

}  // namespace sluice
