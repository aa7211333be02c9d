#include "node.hpp"

#include "ciorch/os/platform.hpp"
#include "ciorch/os/process.hpp"

namespace ciorch::runner {

unsigned NodeFinder::version_of(const Path& program, const std::string& search_path) {
    const Path real = os::canonical(program);
    if (const auto known = versions_.find(real); known != versions_.end()) return known->second;
    const std::string answer =
        os::capture({{program, "--version"}, {{"PATH", search_path}, {"HOME", home_}}}, {}, std::chrono::seconds(20))
            .output;
    const auto major = answer.starts_with('v') ? parse_count(answer.substr(1, answer.find('.') - 1)) : 0;
    return versions_[real] = static_cast<unsigned>(major.value_or(0));
}

std::optional<Path> NodeFinder::find(unsigned wanted, const std::string& search_path, StepLog* log) {
    std::map<unsigned, Path> found;
    for (const std::string& name : {fmt::format("node{}", wanted), std::string("node")}) {
        for (const auto& folder : os::split_path(search_path)) {
            if (const auto program = os::find_program(name, folder))
                found.emplace(version_of(*program, search_path), *program);
            if (found.contains(wanted)) return found[wanted];
        }
    }
    found.erase(0);
    if (found.empty()) return std::nullopt;
    if (const auto newer = found.lower_bound(wanted); newer != found.end()) return newer->second;
    if (log == nullptr) return std::nullopt;
    const auto& [version, program] = *found.rbegin();
    if (noticed_.insert(wanted).second) {
        log->annotate(
            {"notice", fmt::format("actions for Node {} run on Node {}, the newest on the PATH", wanted, version)});
    }
    return program;
}

}  // namespace ciorch::runner
