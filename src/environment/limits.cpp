#include "ciorch/environment/limits.hpp"

#include "ciorch/os/event_loop.hpp"
#include "ciorch/os/linux/user_ids.hpp"
#include "ciorch/os/tree_walk.hpp"

namespace ciorch::environment {
namespace {

/// Empty for a file system with no limit, such as ramfs.
std::optional<std::uint64_t> reserve_if_low(const Path& path) {
    constexpr std::uint64_t largest_reserve = std::uint64_t{256} << 20U;
    std::error_code unknown;
    const std::filesystem::space_info space = std::filesystem::space(path, unknown);
    const std::uint64_t reserve = std::min<std::uint64_t>(largest_reserve, space.capacity / 10);
    return !unknown && space.available < reserve ? std::optional(reserve) : std::nullopt;
}

}  // namespace

std::uint64_t process_limit(const protocol::EnvironmentOptions& options) {
    constexpr std::uint64_t usual = 4096;
    return options.max_processes == 0 ? usual : options.max_processes;
}

bool is_disk_low(const Path& path) {
    return reserve_if_low(path).has_value();
}

std::uint64_t space_of(const std::vector<Path>& folders, bool has_all_ids) {
    const auto measure = [&] {
        std::uint64_t space = 0;
        for (const Path& folder : folders) space += os::space_of_tree(folder);
        return std::to_string(space);
    };
    return std::stoull(has_all_ids ? os::with_subordinate_ids(measure) : measure());
}

SandboxLimits::SandboxLimits(const protocol::EnvironmentOptions& options, const os::Sandbox& sandbox,
                             std::vector<Path> folders, bool has_all_ids)
    : options_(options), sandbox_(sandbox), folders_(std::move(folders)), has_all_ids_(has_all_ids) {}

std::optional<std::string> SandboxLimits::excess(bool has_ended) {
    if (!has_ended && sandbox_.count_processes() > process_limit(options_))
        return fmt::format("too many processes: the job has more than the {} of --max-processes",
                           process_limit(options_));
    const Duration now = os::monotonic_now();
    if (!has_ended && now < next_measure_) return std::nullopt;
    const auto reserve = reserve_if_low(folders_.front());
    if (!reserve && options_.max_disk == 0) return std::nullopt;
    const std::uint64_t space = space_of(folders_, has_all_ids_);
    // So that measuring takes a twentieth of the time at most.
    next_measure_ = now + std::max(Duration(500), (os::monotonic_now() - now) * 20);
    if (options_.max_disk > 0 && space > options_.max_disk)
        return fmt::format("out of disk: the job's files take more than the {} of --max-disk",
                           format_size(options_.max_disk));
    // A job with little on the disk is not what has filled it.
    if (reserve && space > *reserve)
        return fmt::format("the job's disk is full: less than {} is free, and the job's files take {}",
                           format_size(*reserve), format_size(space));
    return std::nullopt;
}

}  // namespace ciorch::environment
