#include "containers/json_view.h"

#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "sys/files.h"
#include "sys/json_size.h"

namespace saker::containers {
namespace {

using Json = nlohmann::json;

constexpr size_t kMaxDepth = 32;
constexpr size_t kMaxParts = 200'000;  // bounds the tree, which is far larger than its text

bool is_too_complex(std::string_view text) {
  const JsonSize size = measure_json(text);
  return size.depth > kMaxDepth || size.values > kMaxParts;
}

const Json& json_of(const std::shared_ptr<const void>& node) {
  static const Json kNull;
  return node ? *static_cast<const Json*>(node.get()) : kNull;
}

}  // namespace

JsonView JsonView::parse(std::string_view text) {
  if (text.size() > kMaxBytes || is_too_complex(text)) return {};
  auto json = std::make_shared<const Json>(Json::parse(text, nullptr, /*allow_exceptions=*/false));
  return json->is_discarded() ? JsonView() : JsonView(std::move(json));
}

JsonView JsonView::operator[](std::string_view key) const {
  const Json& json = json_of(node_);
  const auto found = json.find(key);
  return found == json.end() || found->is_null() ? JsonView() : JsonView({node_, &*found});
}

std::string JsonView::text() const {
  const Json& json = json_of(node_);
  return json.is_string() ? json.get<std::string>() : "";
}

int64_t JsonView::number() const {
  const Json& json = json_of(node_);
  return json.is_number_integer() ? json.get<int64_t>() : 0;
}

bool JsonView::is_true() const {
  const Json& json = json_of(node_);
  return json.is_boolean() && json.get<bool>();
}

std::vector<JsonView> JsonView::items() const {
  std::vector<JsonView> views;
  const Json& json = json_of(node_);
  if (!json.is_structured()) return views;
  for (const Json& item : json) views.push_back(JsonView({node_, &item}));
  return views;
}

std::vector<std::string> JsonView::texts() const {
  std::vector<std::string> all;
  for (const JsonView& item : items()) all.push_back(item.text());
  return all;
}

Labels JsonView::labels() const {
  Labels all;
  const Json& json = json_of(node_);
  if (!json.is_object()) return all;
  for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
    if (value.is_string()) all.emplace(key, value.get<std::string>());
  }
  return all;
}

JsonView read_json_file(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return JsonView::parse(read_file(path, JsonView::kMaxBytes).value_or(""));
}

}  // namespace saker::containers
