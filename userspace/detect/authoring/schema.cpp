#include <nlohmann/json.hpp>

#include "detect/authoring/reports.h"
#include "detect/limits.h"
#include "detect/load/readers.h"

namespace saker::detect {
namespace {

using Json = nlohmann::ordered_json;

// Everything but the rule's own keys, which come from the loader's table.
constexpr std::string_view kFrame = R"json({
  "$schema": "http://json-schema.org/draft-07/schema#", "title": "Saker rule file",
  "type": ["array", "null"],
  "items": {"anyOf": [{"$ref": "#/definitions/rule"}, {"$ref": "#/definitions/macro"},
    {"$ref": "#/definitions/list"}, {"$ref": "#/definitions/engine"},
    {"$ref": "#/definitions/plugins"}, {"type": "null"}]},
  "definitions": {
    "scalar": {"type": ["string", "number", "boolean"]},
    "scalars": {"type": "array", "items": {"$ref": "#/definitions/scalar"}},
    "names": {"type": ["string", "array"], "items": {"type": "string"}},
    "duration": {"type": "string", "examples": ["500ms", "10s", "5m", "1h30m"]},
    "change": {"enum": ["append", "replace"]},
    "rule": {"type": "object", "additionalProperties": false, "required": ["rule"],
      "anyOf": [{"required": ["desc", "output", "priority", "condition"]},
        {"required": ["desc", "output", "priority", "sequence"]},
        {"required": ["override"]}, {"required": ["append"]},
        {"required": ["enabled"], "maxProperties": 3}],
      "properties": {"rule": {"$ref": "#/definitions/scalar"},
        "source": {"type": "string", "default": "syscall"}, "append": {"type": "boolean"},
        "override": {"type": "object", "additionalProperties": false, "properties": {}}}},
    "macro": {"type": "object", "additionalProperties": false, "required": ["macro", "condition"],
      "properties": {"macro": {"type": "string"}, "condition": {"type": "string"},
        "append": {"type": "boolean"}, "override": {"type": "object", "additionalProperties": false,
          "properties": {"condition": {"$ref": "#/definitions/change"}}}}},
    "list": {"type": "object", "additionalProperties": false, "required": ["list", "items"],
      "properties": {"list": {"type": "string"}, "items": {"$ref": "#/definitions/scalars"},
        "append": {"type": "boolean"}, "override": {"type": "object", "additionalProperties": false,
          "properties": {"items": {"$ref": "#/definitions/change"}}}}},
    "engine": {"type": "object", "additionalProperties": false,
      "required": ["required_engine_version"],
      "properties": {"required_engine_version": {"type": ["string", "integer"]}}},
    "plugins": {"type": "object", "additionalProperties": false,
      "required": ["required_plugin_versions"], "properties": {"required_plugin_versions":
        {"type": "array", "items": {"$ref": "#/definitions/plugin"}}}},
    "plugin": {"type": "object", "required": ["name", "version"],
      "properties": {"name": {"type": "string"}, "version": {"type": "string"},
        "alternatives": {"type": "array", "items": {"$ref": "#/definitions/plugin"}}}},
    "exception": {"type": "object", "additionalProperties": false, "required": ["name"],
      "properties": {"name": {"type": "string"}, "fields": {"$ref": "#/definitions/names"},
        "comps": {"$ref": "#/definitions/names"}, "values": {"type": "array"}}},
    "sequence": {"type": "object", "additionalProperties": false, "required": ["within", "steps"],
      "properties": {"by": {"$ref": "#/definitions/names"},
        "within": {"$ref": "#/definitions/duration"},
        "steps": {"type": "array", "items": {"type": "string"}, "minItems": 2}}},
    "threshold": {"type": "object", "additionalProperties": false, "required": ["within", "count"],
      "properties": {"by": {"$ref": "#/definitions/names"},
        "within": {"$ref": "#/definitions/duration"}, "count": {"type": "integer", "minimum": 1}}},
    "test": {"type": "object", "additionalProperties": false, "required": ["match", "events"],
      "properties": {"name": {"$ref": "#/definitions/scalar"}, "match": {"type": "boolean"},
        "events": {"type": "array", "minItems": 1,
          "items": {"type": "object", "required": ["evt.type"]}}}}}})json";

}  // namespace

std::string rule_file_schema() {
  Json schema = Json::parse(kFrame);
  Json& definitions = schema["definitions"];
  definitions["sequence"]["properties"]["steps"]["maxItems"] = kMaxSequenceSteps;
  definitions["threshold"]["properties"]["count"]["maximum"] = kMaxThresholdCount;
  Json& keys = definitions["rule"]["properties"];
  for (const RuleKey& key : rule_keys()) {
    const std::string name(key.name);
    keys[name] = Json::parse(key.schema);
    keys[name]["description"] = key.help;
    keys["override"]["properties"][name] = Json::parse(
        key.is_appendable ? R"({"$ref": "#/definitions/change"})" : R"({"const": "replace"})");
  }
  return schema.dump(2) + '\n';
}

}  // namespace saker::detect
