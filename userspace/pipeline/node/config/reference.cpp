#include "pipeline/node/config/reference.h"

#include <nlohmann/json.hpp>

#include "pipeline/node/config/output_keys.h"

namespace saker::config {
namespace {

using Json = nlohmann::ordered_json;

// A key without a value keeps its default, so each shape admits null.
struct ShapeText {
  std::string_view name;
  std::string_view schema;
};

ShapeText text_of(Shape shape) {
  switch (shape) {
    case Shape::kText:
      return {"Text", R"({"type": ["string", "null"]})"};
    case Shape::kBoolean:
      return {"`true`, `false`", R"({"type": ["boolean", "null"]})"};
    case Shape::kCount:
      return {"Number", R"({"type": ["integer", "null"], "minimum": 1})"};
    case Shape::kCountOrNone:
      return {"Number, `none`",
              R"({"anyOf": [{"type": "integer", "minimum": 1}, {"enum": ["none", null]}]})"};
    case Shape::kShare:
      return {"Share", R"({"type": ["number", "string", "null"]})"};
    case Shape::kDuration:
      return {"Duration", R"({"type": ["string", "null"]})"};
    case Shape::kSize:
      return {"Size", R"({"type": ["string", "integer", "null"]})"};
    case Shape::kChoice:
      return {"", R"({"enum": []})"};
    case Shape::kChoices:
      return {"List of ", R"({"type": ["array", "string", "null"], "minItems": 1})"};
    case Shape::kPriority:
      return {"Priority", R"({"$ref": "#/definitions/priority"})"};
    case Shape::kList:
      return {"List", R"({"type": ["array", "null"], "items": {"type": "string"}})"};
    case Shape::kMapping:
      return {"Mapping", R"({"type": ["object", "null"],
        "additionalProperties": {"type": ["string", "number", "boolean"]}})"};
    case Shape::kRuleSelections:
      return {"[List](#choosing-rules)", R"({"type": ["array", "null"], "items": {
        "type": "object", "minProperties": 1, "maxProperties": 1, "additionalProperties": false,
        "properties": {"enable": {"$ref": "#/definitions/selection"},
          "disable": {"$ref": "#/definitions/selection"}}}})"};
    case Shape::kRedaction:
      return {"[Mapping](redaction.md#settings)", R"({"type": ["object", "null"],
        "additionalProperties": false, "properties": {"disable": {"$ref": "#/definitions/names"},
          "patterns": {"type": ["array", "null"], "items": {"type": "object",
            "additionalProperties": false, "required": ["name", "regex"],
            "properties": {"name": {"type": "string"}, "regex": {"type": "string"}}}},
          "environment": {"type": ["object", "null"], "additionalProperties": false,
            "properties": {"allow": {"$ref": "#/definitions/names"},
              "deny": {"$ref": "#/definitions/names"}}}}})"};
    case Shape::kGuestChannels:
      return {"[List](#guests-channels)", R"({"type": ["array", "null"], "items": {
        "type": "object", "additionalProperties": false, "required": ["transport"],
        "properties": {"transport": {"enum": ["vsock", "unix-vsock", "serial"]},
          "path": {"type": "string"}, "cid": {"type": "integer", "minimum": 1},
          "name": {"type": "string"}, "pid_file": {"type": "string"},
          "labels": {"type": "object",
            "additionalProperties": {"type": ["string", "number", "boolean"]}}}}})"};
    case Shape::kOutputs:
      return {"[List](#keys-of-an-output)",
              R"({"type": ["array", "null"], "items": {"$ref": "#/definitions/output"}})"};
  }
  return {};
}

constexpr std::string_view kHead =
    R"({"$schema": "http://json-schema.org/draft-07/schema#", "title": "Saker configuration"})";

constexpr std::string_view kDefinitions = R"({
  "names": {"type": ["array", "null"], "items": {"type": "string"}},
  "priority": {"enum": ["emergency", "alert", "critical", "error", "warning", "notice",
    "informational", "info", "debug", null]},
  "selection": {"type": "object", "minProperties": 1, "maxProperties": 1,
    "additionalProperties": false,
    "properties": {"rule": {"type": "string"}, "tag": {"type": "string"}}}})";

Json schema_of(const Key& key) {
  Json schema = {{"description", key.help}};
  schema.update(Json::parse(text_of(key.shape).schema));
  if (key.shape == Shape::kChoice) {
    schema["enum"] = split_key(key.choices, ' ');
    schema["enum"].push_back(nullptr);
  }
  if (key.shape == Shape::kChoices) schema["items"]["enum"] = split_key(key.choices, ' ');
  return schema;
}

void add_key(Json& root, const Key& key) {
  Json* place = &root;
  for (const std::string_view name : split_key(key.name)) {
    (*place)["type"] = Json::array({"object", "null"});
    (*place)["additionalProperties"] = false;
    place = &(*place)["properties"][std::string(name)];
  }
  *place = schema_of(key);
}

std::string as_code(std::string_view text) { return text.empty() ? "" : fmt::format("`{}`", text); }

std::string listed_as_code(std::string_view words) {
  std::string text;
  for (const std::string_view word : split_key(words, ' ')) {
    text += (text.empty() ? "" : ", ") + as_code(word);
  }
  return text;
}

std::string values_of(const Key& key) {
  return std::string(text_of(key.shape).name) + listed_as_code(key.choices);
}

}  // namespace

std::string json_schema() {
  Json root = Json::parse(kHead);
  for (const Key& key : all_keys()) add_key(root, key);
  root["definitions"] = Json::parse(kDefinitions);
  Json& output = root["definitions"]["output"];
  for (const OutputKey& key : all_output_keys()) add_key(output, key.as_key());
  output["required"] = Json::array({"type"});
  return root.dump(2) + '\n';
}

std::string reference_table() {
  std::string table = "| Key | Value | Default | Reloads | Meaning |\n|---|---|---|---|---|\n";
  for (const Key& key : all_keys()) {
    table +=
        fmt::format("| `{}` | {} | {} | {} | {} |\n", key.name, values_of(key),
                    as_code(key.fallback), key.effect == Effect::kAtReload ? "Yes" : "", key.help);
  }
  table +=
      "\n### Keys of an output\n\n| Key | Value | Default | Only for | Meaning |\n"
      "|---|---|---|---|---|\n";
  for (const OutputKey& key : all_output_keys()) {
    table += fmt::format("| `{}` | {} | {} | {} | {} |\n", key.name, values_of(key.as_key()),
                         as_code(key.fallback), listed_as_code(key.types), key.help);
  }
  return table;
}

}  // namespace saker::config
