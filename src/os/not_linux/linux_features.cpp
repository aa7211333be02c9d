// What include/ciorch/os/linux declares, on a system that has none of it. Questions get their true answer, and requests
// are refused.

#include "ciorch/os/bundle.hpp"
#include "ciorch/os/linux/access_watch.hpp"
#include "ciorch/os/linux/memory_group.hpp"
#include "ciorch/os/linux/sandbox.hpp"
#include "ciorch/os/linux/tree_versions.hpp"
#include "ciorch/os/linux/user_ids.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/process_state.hpp"
#include "ciorch/os/tree_limits.hpp"

namespace ciorch::os {
namespace {

[[noreturn]] void refuse() {
    throw Error("this needs Linux");
}

}  // namespace

bool has_linux_features() {
    return false;
}

void try_memory_limit(std::uint64_t bytes) {
    const TreeLimits trial(bytes, 0);
}

bool apparmor_restricts_namespaces() {
    return false;
}

bool is_real_root() {
    return false;
}

bool remove_tree_of_any_owner(const Path& path) noexcept {
    return remove_tree(path);
}

ProcessState::ProcessState() = default;

bool ProcessState::is_unchanged(int /*new_fd*/) const {  // NOLINT(readability-convert-member-functions-to-static)
    return false;
}

std::optional<Bundle> Bundle::own() {
    return std::nullopt;
}

std::optional<SubordinateIds> subordinate_ids() {
    return std::nullopt;
}

void prepare_for_sandboxes() {}
Sandbox::~Sandbox() = default;
void MemoryGroup::remove(const Path&) noexcept {}

bool MemoryGroup::container_has_killed() {
    return false;
}

// NOLINTBEGIN(performance-unnecessary-value-param, readability-convert-member-functions-to-static): as on Linux

void die_with_writer_of(int) {
    refuse();
}

std::string with_subordinate_ids(const std::function<std::string()>&) {
    refuse();
}

Path resolve_in(const Path&, const Path&) {
    refuse();
}

std::vector<Path> SandboxPlan::written_folders() const {
    refuse();
}

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): it never returns
Sandbox::Sandbox(const SandboxPlan&, std::vector<int>, const std::function<void()>&) {
    refuse();
}

std::vector<int> Sandbox::descriptors() const {
    refuse();
}

std::size_t Sandbox::count_processes() const {
    refuse();
}

void Sandbox::mount_copy(const Path&, const Path&) const {
    refuse();
}

void Sandbox::mount_beneath(const Path&, const Path&, const Path&) const {
    refuse();
}

AccessWatch::AccessWatch() {
    refuse();
}

void AccessWatch::add(const Path&, const std::string&) {
    refuse();
}

void AccessWatch::read_events() {
    refuse();
}

std::set<std::string> AccessWatch::take() {
    refuse();
}

bool FileVersion::is_file() const {
    refuse();
}

bool FileVersion::is_folder() const {
    refuse();
}

std::uint64_t space_of_trees(const std::vector<Path>&) {
    refuse();
}

TreeVersion TreeVersions::scan(const std::string&, const std::vector<Path>&, std::uint64_t) const {
    refuse();
}

void TreeVersions::rescan(const std::string&, const Strings&) const {
    refuse();
}

void TreeVersions::restore(const TreeVersion&, const std::vector<Path>&, const CacheSource&) const {
    refuse();
}

void TreeVersions::save(const std::string&, const TreeVersion&) const {
    refuse();
}

TreeVersion TreeVersions::load(const std::string&) const {
    refuse();
}

void TreeVersions::keep_only(const Strings&) const {
    refuse();
}

Bundle Bundle::write(const Path&) {
    refuse();
}

void Bundle::prefer_tools() const {
    refuse();
}

// NOLINTEND(performance-unnecessary-value-param, readability-convert-member-functions-to-static)

}  // namespace ciorch::os
