#include "sluice/json.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "sluice/sizes.h"
#include "sluice/target.h"

namespace sluice {
namespace {

using Json = nlohmann::json;

/// Values nested deeper are reported without their path, which bounds the recursion.
constexpr int max_place_depth = 32;

std::optional<std::string> path_to(const Json& wanted, const Json& from, int depth = 0) {
  if (&wanted == &from) return "";
  if (!from.is_structured() || depth == max_place_depth) return std::nullopt;
  for (const auto& child : from.items()) {
    if (const auto rest = path_to(wanted, child.value(), depth + 1)) {
      return (from.is_array() ? "[" + child.key() + "]" : "." + child.key()) + *rest;
    }
  }
  return std::nullopt;
}

std::string describe(const Json& value) {
  if (value.is_array()) return "a list";
  if (value.is_object()) return "an object";
  if (value.is_string() && value.get_ref<const std::string&>().size() > 60) return "text";
  return value.dump();
}

}  // namespace

struct JsonValue::Document {
  std::string source;
  Json root;
};

JsonValue parse_json(std::string_view text, std::string source) {
  auto document = std::make_shared<JsonValue::Document>();
  try {
    document->root = Json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();  // "[json.exception.parse_error.101] parse error at ..."
    throw InputError(source, ": not valid JSON: ", message.substr(message.find(' ') + 1, 300));
  }
  document->source = std::move(source);
  return {document, document->root};
}

std::string JsonValue::place() const {
  const std::string path = path_to(*value_, document_->root).value_or("");
  return path.empty() ? document_->source : document_->source + ": " + path.substr(path[0] == '.' ? 1 : 0);
}

void JsonValue::expect(bool holds, std::string_view kind) const {
  if (!holds) reject("expected ", kind, ", found ", describe(*value_));
}

JsonValue JsonValue::operator[](std::string_view key) const {
  std::optional<JsonValue> member = find(key);
  if (!member) reject("\"", key, "\" is missing");
  return std::move(*member);
}

std::optional<JsonValue> JsonValue::find(std::string_view key) const {
  expect(is_object(), "an object");
  const auto member = value_->find(std::string(key));
  if (member == value_->end() || member->is_null()) return std::nullopt;
  return JsonValue(document_, *member);
}

std::vector<std::pair<std::string, JsonValue>> JsonValue::members() const {
  expect(is_object(), "an object");
  std::vector<std::pair<std::string, JsonValue>> members;
  for (const auto& [key, value] : value_->get_ref<const Json::object_t&>()) {
    members.emplace_back(key, JsonValue(document_, value));
  }
  return members;
}

void JsonValue::allow_keys(std::initializer_list<std::string_view> keys) const {
  expect(is_object(), "an object");
  for (const auto& [key, value] : value_->get_ref<const Json::object_t&>()) {
    if (std::find(keys.begin(), keys.end(), key) != keys.end()) continue;
    reject("unknown key \"", key, "\"; the valid ones are ", fmt::to_string(fmt::join(keys, ", ")));
  }
}

std::vector<JsonValue> JsonValue::items() const {
  expect(is_array(), "a list");
  std::vector<JsonValue> items;
  items.reserve(value_->size());
  for (const Json& item : *value_) items.push_back({document_, item});
  return items;
}

std::int64_t JsonValue::integer(std::int64_t low, std::int64_t high) const {
  expect(is_number() && number() == std::floor(number()), "a whole number");
  const bool fits = value_->is_number_unsigned() ? std::in_range<std::int64_t>(value_->get<std::uint64_t>())
                                                 : value_->is_number_integer() || std::abs(number()) < 0x1p63;
  if (!fits) reject(describe(*value_), " overflows 64 bits");
  const auto value = value_->get<std::int64_t>();
  if (value < low) reject("must be at least ", low, ", not ", value);
  if (value > high) reject("must be at most ", high, ", not ", value);
  return value;
}

double JsonValue::number() const {
  expect(is_number(), "a number");
  return value_->get<double>();
}

double JsonValue::rate() const {
  expect(number() >= 1e-6 && number() <= 1e12, "a number from 1e-6 to 1e12");
  return number();
}

bool JsonValue::boolean() const {
  expect(value_->is_boolean(), "true or false");
  return value_->get<bool>();
}

const std::string& JsonValue::text() const {
  expect(is_text(), "text in quotes");
  return value_->get_ref<const std::string&>();
}

std::int64_t JsonValue::bytes() const { return is_text() ? parsed(parse_size) : integer(0, unlimited); }

int JsonValue::one_of(std::initializer_list<std::string_view> names) const {
  const auto same = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
  const std::string& given = text();
  for (const std::string_view& name : names) {
    if (std::equal(name.begin(), name.end(), given.begin(), given.end(), same)) {
      return static_cast<int>(&name - names.begin());
    }
  }
  reject("expected one of ", fmt::to_string(fmt::join(names, ", ")), ", found ", describe(*value_));
}

bool JsonValue::is_null() const { return value_->is_null(); }
bool JsonValue::is_number() const { return value_->is_number(); }
bool JsonValue::is_text() const { return value_->is_string(); }
bool JsonValue::is_array() const { return value_->is_array(); }
bool JsonValue::is_object() const { return value_->is_object(); }

}  // namespace sluice
