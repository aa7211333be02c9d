#include "cell_queue.hpp"

#include <algorithm>

#include "wait_cause.hpp"

namespace ciorch::schedule {

MachineId CellQueue::add_machine(Machine machine) {
    const MachineId id = next_machine_++;
    list_in_lines(hosts_.emplace(id, Host(id, std::move(machine))).first->second);
    return id;
}

void CellQueue::update_machine(MachineId id, Machine machine) {
    Host& host = host_at(id);
    unlist_from_lines(host);
    host.set_machine(std::move(machine));
    list_in_lines(host);
}

void CellQueue::close_machine(MachineId id, std::string why_closed) {
    Host& host = host_at(id);
    host.why_closed = std::move(why_closed);
    note_room(host);
}

void CellQueue::remove_machine(MachineId id) {
    Host& host = host_at(id);
    if (host.cells() > 0) throw Error("machine {} cannot be removed while it holds a cell", id);
    unlist_from_lines(host);
    with_room_.erase(id);
    reserved_.erase(&host);
    hosts_.erase(id);
}

void CellQueue::note_environments(MachineId id, const Strings& environments) {
    host_at(id).environments.insert(environments.begin(), environments.end());
}

std::optional<std::string> CellQueue::refusal(const plan::Demand& demand) const {
    if (const auto line = lines_.find(demand); line != lines_.end() && !line->second.suitable.empty())
        return std::nullopt;
    std::optional<std::string> reason = "there is no machine";
    for (const auto& [id, host] : hosts_) {
        reason = host.machine().refusal(demand);
        if (!reason) break;
    }
    return reason;
}

std::vector<CellRef> CellQueue::refused_cells() const {
    std::vector<CellRef> cells;
    for (const auto& [ticket, entry] : entries_) {
        if (entry.line != nullptr && entry.line->suitable.empty()) cells.push_back(entry.cell);
    }
    std::ranges::sort(cells);
    return cells;
}

CellQueue::Ticket CellQueue::add(CellRef cell, const CellRequest& request, const std::string& owner) {
    Host* const host = request.resumed ? &host_at(request.resumed->machine) : nullptr;
    const Ticket ticket = next_ticket_++;
    const Rank rank{-std::int64_t{request.priority}, -request.remaining_path.count(), ticket};
    Entry& entry = entries_[ticket] = {cell, &request, &owners_[owner], rank};
    if (host != nullptr) {
        occupy(entry, *host, request.resumed->gpu_ids);
    } else {
        join_line(entry);
    }
    return ticket;
}

void CellQueue::remove(Ticket ticket) {
    if (Entry& entry = entries_.at(ticket); entry.host != nullptr) {
        vacate(entry);
    } else {
        leave_line(entry);
    }
    entries_.erase(ticket);
}

void CellQueue::requeue(Ticket ticket) {
    Entry& entry = entries_.at(ticket);
    vacate(entry);
    join_line(entry);
}

const std::string& CellQueue::awaited_by(Ticket ticket) const {
    const Entry& entry = entries_.at(ticket);
    const Line& line = *entry.line;
    if (std::exchange(line.explained_at, version_) != version_)
        line.cause = wait_cause(*entry.request->demand, hosts_, line.suitable);
    return line.cause;
}

Host& CellQueue::host_at(MachineId id) {
    const auto found = hosts_.find(id);
    if (found == hosts_.end()) throw Error("there is no machine {}", id);
    return found->second;
}

void CellQueue::list_in_lines(Host& host) {
    for (auto& [demand, line] : lines_) {
        if (host.machine().refusal(demand)) continue;
        line.suitable.insert(std::ranges::lower_bound(line.suitable, host.id(), {}, &Host::id), &host);
    }
    note_room(host);
}

void CellQueue::unlist_from_lines(Host& host) {
    for (auto& [demand, line] : lines_) std::erase(line.suitable, &host);
    ++version_;
}

void CellQueue::note_room(Host& host) {
    if (host.takes_cells()) {
        with_room_.emplace(host.id(), &host);
    } else {
        with_room_.erase(host.id());
    }
    ++version_;
}

void CellQueue::join_line(Entry& entry) {
    const plan::Demand& demand = *entry.request->demand;
    Line& line = lines_[demand];
    if (line.length++ == 0) {
        for (auto& [id, host] : hosts_) {
            if (!host.machine().refusal(demand)) line.suitable.push_back(&host);
        }
    }
    entry.line = &line;
    Owner& owner = *entry.owner;
    std::set<Rank>& ranks = owner.waiting[&line];
    if (!ranks.empty()) owner.heads.erase(*ranks.begin());
    ranks.insert(entry.rank);
    owner.heads.emplace(*ranks.begin(), &line);
    waiting_owners_.insert(&owner);
    ++version_;
}

void CellQueue::leave_line(Entry& entry) {
    Line* const line = std::exchange(entry.line, nullptr);
    Owner& owner = *entry.owner;
    std::set<Rank>& ranks = owner.waiting.at(line);
    ranks.erase(entry.rank);
    owner.heads.erase(entry.rank);
    if (ranks.empty()) {
        owner.waiting.erase(line);
    } else {
        owner.heads.emplace(*ranks.begin(), line);
    }
    if (owner.heads.empty()) waiting_owners_.erase(&owner);
    if (--line->length == 0) lines_.erase(*entry.request->demand);
    ++version_;
}

void CellQueue::occupy(Entry& entry, Host& host, Strings gpu_ids) {
    entry.host = &host;
    entry.holding = host.hold(host.resources_for(*entry.request->demand), std::move(gpu_ids));
    ++entry.owner->running;
    note_room(host);
    entry.owner->served_at = version_;
}

void CellQueue::vacate(Entry& entry) {
    Host& host = *std::exchange(entry.host, nullptr);
    host.release(entry.holding);
    --entry.owner->running;
    note_room(host);
}

}  // namespace ciorch::schedule
