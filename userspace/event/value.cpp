#include "event/value.h"

#include <fmt/core.h>

#include <iterator>

#include "sys/escape.h"

namespace saker {
namespace {

void append_list(std::string& out, const Value& list, std::string_view brackets,
                 void (*append)(std::string&, const Value&)) {
  out += brackets.front();
  for (const Value& element : list.elements()) {
    if (&element != list.elements().data()) out += ',';
    append(out, element);
  }
  out += brackets.back();
}

}  // namespace

void append_text(std::string& out, const Value& value) {
  if (const auto* text = value.as<std::string_view>()) {
    out += *text;
  } else if (const auto* integer = value.as<int64_t>()) {
    fmt::format_to(std::back_inserter(out), "{}", *integer);
  } else if (const auto* truth = value.as<bool>()) {
    out += *truth ? "true" : "false";
  } else if (const auto* address = value.as<IpAddress>()) {
    IpAddress::TextBuffer buffer;
    out += address->format(buffer);
  } else if (value.is_missing()) {
    out += "<NA>";
  } else {
    append_list(out, value, "()", append_text);
  }
}

void append_json(std::string& out, const Value& value) {
  if (const auto* text = value.as<std::string_view>()) {
    append_json_string(out, *text);
  } else if (const auto* address = value.as<IpAddress>()) {
    IpAddress::TextBuffer buffer;
    append_json_string(out, address->format(buffer));
  } else if (value.as<ValueList>() != nullptr) {
    append_list(out, value, "[]", append_json);
  } else if (value.is_missing()) {
    out += "null";
  } else {
    append_text(out, value);
  }
}

}  // namespace saker
