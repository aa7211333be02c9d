#include <algorithm>

#include "ciorch/base/hash.hpp"
#include "ciorch/base/overloaded.hpp"

#include "fleet_member.hpp"

namespace ciorch::server {
namespace {

/// Each acknowledgement needs a write to the store, so they are gathered for this long.
constexpr Duration acknowledgement_delay{50};
constexpr std::size_t longest_problem = 400;
constexpr std::size_t longest_version = 100;

schedule::Machine read_machine(const protocol::Hello& hello) {
    constexpr std::uint64_t most_slots = 10'000;
    constexpr std::size_t longest_name = 100;
    auto machine = json::decode<schedule::Machine>(hello.machine);
    if (hello.key.size() < 32) throw Error("its key is too short");
    if (hello.name.empty() || hello.name.size() > longest_name || hello.name != printable(hello.name))
        throw Error("its name must be 1 to {} printable characters", longest_name);
    if (machine.labels.empty()) throw Error("it announces no label");
    if (machine.slots == 0 || machine.slots > most_slots) throw Error("it must offer 1 to {} slots", most_slots);
    if (machine.labels.size() + machine.platforms.size() + machine.gpus.size() > most_slots)
        throw Error("it announces too many labels or GPUs");
    return machine;
}

const char* words_for_farewell(bool is_pooled, bool has_jobs) {
    if (!is_pooled) return "was stopped";
    return has_jobs ? "was stopped by its pool's engine, which has cancelled, preempted or evicted it" : "has gone";
}

}  // namespace

Fleet::Fleet(const Core& core, const std::vector<coordinator::AgentName>& expected) : core_(core) {
    for (const coordinator::AgentName& name : expected)
        await_return(*(members_[name.id] = std::make_unique<Member>(core.loop, name)));
}

Fleet::~Fleet() = default;

Fleet::Member* Fleet::find(const std::string& id, const Socket& socket) const {
    const auto found = members_.find(id);
    return found == members_.end() || found->second->socket != socket ? nullptr : found->second.get();
}

void Fleet::hand_over(Member& member, const std::string& credential) const {
    core_.coordinator.hand_over(credential, member.name.id, member.problem);
    if (!core_.coordinator.jobs_of(member.name.id).empty()) return;
    member.is_draining = true;
    open_or_close(member);
}

std::string Fleet::greet(const Socket& socket, const Pass& pass, const protocol::Hello& hello) {
    const Token& token = pass.token;
    schedule::Machine machine = read_machine(hello);
    // So that no other job is said to wait for it.
    if (!pass.credential.empty()) machine.labels = {"pooled"};
    const coordinator::AgentName name{sha256_hex(hello.key).substr(0, 24), hello.name};
    // The welcome lets the agent drop events, so they must be stored. It will try again.
    if (!core_.coordinator.save()) {
        socket->close();
        if (const auto known = members_.find(name.id); known != members_.end() && !known->second->socket)
            await_return(*known->second);
        return name.id;
    }
    if (!token.hash.empty() && !core_.catalog.registry.find<Token>(token.hash)) throw Error("its token was revoked");
    auto& member = members_[name.id];
    if (!member) member = std::make_unique<Member>(core_.loop, name);
    member->token = token;
    member->is_pooled = !pass.credential.empty();
    member->machine = machine;
    member->problem = abbreviate(printable(hello.problem), longest_problem);
    member->version = abbreviate(printable(hello.version), longest_version);
    member->is_draining = member->is_draining || hello.is_draining;

    const std::set<protocol::JobId> arrived(hello.jobs.begin(), hello.jobs.end());
    std::vector<protocol::Position> positions;
    for (const coordinator::HeldJob& held : core_.coordinator.jobs_of(name.id)) {
        if (arrived.contains(held.job)) positions.push_back({held.job, held.events});
    }
    member->welcome(socket, positions);
    core_.tell(fmt::format("the agent {} has connected", name.name));
    core_.coordinator.attach(name, machine, *member, arrived);
    if (hello.runs_once) core_.coordinator.limit_to_one_job(name.id);
    open_or_close(*member);
    return name.id;
}

void Fleet::open_or_close(const Member& member) const {
    if (!member.socket) return;
    const std::string otherwise = is_winding_down_ ? "waits for the server to start again" : member.problem;
    core_.coordinator.close(member.name.id, member.is_draining || member.is_pooled ? "is draining" : otherwise);
    if (member.is_draining) member.send(protocol::Drain{});
}

void Fleet::handle(Member& member, const protocol::AgentMessage& message) {
    const std::string id = member.name.id;
    std::visit(Overloaded{[&](const protocol::Events& events) {
                              unacknowledged_.insert(id);
                              if (!acknowledger_)
                                  acknowledger_ = core_.loop.after(acknowledgement_delay, [this] { acknowledge(); });
                              member.receive(events);
                          },
                          [&](const protocol::Drain&) { drain(id); },
                          [&](const protocol::Farewell&) {
                              lose(id, words_for_farewell(member.is_pooled, !core_.coordinator.jobs_of(id).empty()));
                          },
                          [&](const protocol::Condition& condition) {
                              member.problem = abbreviate(printable(condition.problem), longest_problem);
                              core_.tell(fmt::format("the agent {} {}", member.name.name,
                                                     member.problem.empty() ? "takes jobs again" : member.problem));
                              open_or_close(member);
                          },
                          [](const protocol::Hello&) {}},
               message);
}

void Fleet::acknowledge() {
    if (!core_.coordinator.save()) {
        acknowledger_ = core_.loop.after(std::chrono::seconds(1), [this] { acknowledge(); });
        return;
    }
    acknowledger_.reset();
    for (const auto& id : std::exchange(unacknowledged_, {})) {
        if (const auto found = members_.find(id); found != members_.end()) found->second->acknowledge();
    }
}

void Fleet::await_return(Member& member) {
    member.socket.reset();
    member.since = timestamp_now();
    const Duration timeout = core_.settings.agent_timeout;
    member.absence = core_.loop.after(
        timeout, [this, id = member.name.id, timeout] { lose(id, "was away for " + format_duration(timeout)); });
}

void Fleet::lose(const std::string& id, const std::string& why) {
    const auto member = std::move(members_.extract(id).mapped());
    core_.tell(fmt::format("the agent {} {}", member->name.name, why));
    if (!core_.coordinator.jobs_of(member->name.id).empty()) core_.counters.add("agents_lost_total", {});
    core_.coordinator.lose(member->name.id, why);
    if (member->socket) member->socket->close();
}

std::vector<AgentView> Fleet::agents() const {
    std::vector<AgentView> views;
    for (const auto& [id, member] : members_) {
        const char* state = member->is_draining ? "draining" : "connected";
        views.push_back({member->name, member->socket ? state : "away",
                         member->token.hash.empty() ? "" : member->token.name, member->machine, member->since,
                         core_.coordinator.jobs_of(id), member->problem, member->version});
    }
    std::ranges::stable_sort(views, {}, [](const AgentView& view) { return view.name.name; });
    return views;
}

void Fleet::drain(const std::string& agent_id) {
    Member& member = *members_.at(agent_id);
    member.is_draining = true;
    open_or_close(member);
}

void Fleet::expel_revoked() {
    Strings revoked;
    for (const auto& [id, member] : members_) {
        if (member->token.hash.empty() || core_.catalog.registry.find<Token>(member->token.hash)) continue;
        member->send(protocol::Farewell{"the agent's token was revoked"});
        core_.coordinator.detach(id);  // or it could be given the jobs of another that goes now
        revoked.push_back(id);
    }
    for (const auto& id : revoked) lose(id, "was revoked");
}

void Fleet::wind_down() {
    is_winding_down_ = true;
    acknowledge();  // or an agent that is stopped too would wait for the next server
    for (const auto& [id, member] : members_) open_or_close(*member);
}

}  // namespace ciorch::server
