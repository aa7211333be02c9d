#include "pending_deliveries.hpp"

#include "../triggers/event_runs.hpp"

namespace ciorch::server {
namespace {

std::string commit_named_by(const std::string& event, const expr::Value& payload) {
    if (event == "pull_request") return payload["pull_request"]["head"]["sha"].string();
    if (event == "merge_group") return payload["merge_group"]["head_sha"].string();
    // An annotated tag has an id of its own.
    return event == "push" && payload["ref"].string().starts_with("refs/heads/") ? payload["after"].string() : "";
}

}  // namespace

bool PendingDeliveries::may_start_runs_of(const std::string& commit) {
    constexpr std::size_t page_size = 100;
    const auto oldest = registry_.next_pending(repository_);
    commits_.erase(commits_.begin(), oldest ? commits_.lower_bound(oldest->id) : commits_.end());
    if (!oldest) return false;
    for (auto before = std::numeric_limits<store::DeliveryId>::max(); before > oldest->id;) {
        const std::vector<store::Delivery> page = registry_.deliveries(repository_, before, page_size);
        for (const store::Delivery& each : page) {
            if (!each.is_pending || !gets_statuses(each.event)) continue;
            if (!commits_.contains(each.id))
                commits_[each.id] = commit_named_by(each.event, registry_.payload_of(each.id));
            if (commits_[each.id].empty() || commits_[each.id] == commit) return true;
        }
        before = page.empty() ? 0 : page.back().id;
    }
    return false;
}

}  // namespace ciorch::server
