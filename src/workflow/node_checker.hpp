#pragma once

#include "yaml.hpp"

namespace ciorch::workflow {

/// The checks that jobs and steps share.
class NodeChecker {
public:
    NodeChecker(const YamlDocument& document, Diagnostics& diagnostics)
        : document_(document), diagnostics_(diagnostics) {}

protected:
    void error(const YamlNode& node, std::string message) {
        diagnostics_.error(document_.position(node), std::move(message));
    }

    /// False for a key that is misspelt, which has had its error already.
    static bool lacks(const YamlNode& mapping, const std::string& key);
    void forbid(const YamlNode& mapping, const Strings& keys, std::string_view where);

    void check_id(const YamlNode& node, std::string_view what);
    void check_minutes(const YamlNode& node);
    void check_uses(const YamlNode& node);
    /// Warns of each number such as 3.10, in `node` and below it.
    void check_lossy_numbers(const YamlNode& node);

    const YamlDocument& document_;
    Diagnostics& diagnostics_;
};

}  // namespace ciorch::workflow
