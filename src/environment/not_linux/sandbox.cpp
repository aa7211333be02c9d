// Sandboxes and bases, on a system that has none. Questions get their true answer, and requests are refused.

#include "ciorch/environment/sandbox.hpp"

#include "ciorch/environment/tool_cache.hpp"
#include "ciorch/environment/tool_catalogue.hpp"

namespace ciorch::environment {
namespace {

[[noreturn]] void refuse() {
    throw Error("sandboxes and bases need Linux");
}

}  // namespace

Result<void> try_sandbox(HostSettings&) {
    return failed("sandboxes need Linux");
}

Strings ubuntu_labels(const HostSettings&) {
    return {};
}

bool base_provides(std::string_view) {
    return false;
}

const Tool* find_tool(std::string_view) {
    return nullptr;
}

void ToolCache::remove_idle(const Folders&, Timestamp) {}

// NOLINTBEGIN(performance-unnecessary-value-param, readability-convert-member-functions-to-static): as on Linux

std::size_t BaseStore::remove_idle(Timestamp) const {
    return 0;
}

os::SandboxPlan plan_build_sandbox(const HostSettings&, Path) {
    refuse();
}

os::SandboxPlan plan_confined_build_sandbox(const HostSettings&, Path, const std::vector<Path>&) {
    refuse();
}

BaseSource BaseSource::parse(const std::string&, const std::string&) {
    refuse();
}

std::string BaseSource::name() const {
    refuse();
}

std::optional<std::string> BaseSource::lack(const HostSettings&) const {
    refuse();
}

std::vector<BaseSource> base_sources(const HostSettings&, const std::string&) {
    refuse();
}

std::optional<std::string> obstacle_to(const BaseSource&, const HostSettings&) {
    refuse();
}

std::vector<Path> Base::layer_folders() const {
    refuse();
}

std::vector<os::Fd> Base::hold() const {
    refuse();
}

std::optional<Base> BaseStore::read(const BaseSource&) const {
    refuse();
}

Base BaseStore::obtain(const BaseSource&, bool) const {
    refuse();
}

void BaseStore::add_packages(const Base&, const Strings&) const {
    refuse();
}

std::vector<Base> BaseStore::list() const {
    refuse();
}

void BaseStore::remove(const Base&) {
    refuse();
}

Strings Tool::apt_packages(const Strings&) const {
    refuse();
}

ToolCache::ToolCache(const Folders&, const Base&, const protocol::Assignment&) {
    refuse();
}

void ToolCache::add(const Path&, const Path&) const {
    refuse();
}

std::vector<Path> ToolCache::entries_in(const Path&) {
    refuse();
}

// NOLINTEND(performance-unnecessary-value-param, readability-convert-member-functions-to-static)

}  // namespace ciorch::environment
