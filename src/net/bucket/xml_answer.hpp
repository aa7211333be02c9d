#pragma once

#include <string>

#include <pugixml.hpp>

namespace ciorch::net {

/// The text of the first element of that name, at any depth. It is empty when there is none.
inline std::string xml_text(const std::string& xml, std::string_view name) {
    pugi::xml_document document;
    document.load_buffer(xml.data(), xml.size());
    return document.find_node([&](const pugi::xml_node& node) { return node.name() == name; }).child_value();
}

}  // namespace ciorch::net
