#pragma once

#include <algorithm>
#include <map>

#include "ciorch/workflow/template.hpp"

namespace ciorch::report {

/// Finds what stands for a cell in another run. An Item has the `cell` and `axes` of its cell, and `job` names the id
/// of its job.
template <class Item, std::string Item::* job>
class Counterparts {
public:
    /// `item` must outlive this.
    void add(const Item& item) {
        Group& group = groups_[sorted_axes(item)];
        group.by_cell.try_emplace(item.cell, &item);
        add_if_alone(group.by_job, item.*job, item);
        add_if_alone(group.by_own_id, own_id(item), item);
    }

    /// The one with the same key, or else the only one of the same job and axes; null for none. Another workflow may
    /// reach that job through other calls.
    const Item* of(const Item& item, bool is_other_workflow) const {
        const auto found = groups_.find(sorted_axes(item));
        if (found == groups_.end()) return nullptr;
        const Group& group = found->second;
        if (const auto same = group.by_cell.find(item.cell); same != group.by_cell.end()) return same->second;
        if (const auto same = group.by_job.find(item.*job); same != group.by_job.end()) return same->second;
        const auto called = group.by_own_id.find(own_id(item));
        return is_other_workflow && called != group.by_own_id.end() ? called->second : nullptr;
    }

private:
    /// A pointer is null where several fit.
    using Index = std::map<std::string_view, const Item*>;
    struct Group {
        Index by_cell;
        Index by_job;
        Index by_own_id;
    };

    static void add_if_alone(Index& index, std::string_view key, const Item& item) {
        if (const auto [entry, is_first] = index.try_emplace(key, &item); !is_first) entry->second = nullptr;
    }

    static workflow::Pairs sorted_axes(const Item& item) {
        auto axes = item.axes;
        std::ranges::sort(axes);
        return axes;
    }

    /// Without the jobs that called its workflow.
    static std::string_view own_id(const Item& item) {
        return std::string_view(item.*job).substr((item.*job).rfind('/') + 1);
    }

    std::map<workflow::Pairs, Group> groups_;
};

}  // namespace ciorch::report
