#include "server.hpp"

#include "ciorch/protocol/frames.hpp"
#include "ciorch/store/artifacts.hpp"

#include "referee.hpp"
#include "world.hpp"

namespace ciorch::simulation {

using namespace std::chrono_literals;

class Server::Member : public protocol::AgentLink {
public:
    explicit Member(Server& server) : server_(server) {}

    void on_event(protocol::EventHandler given) override { handler = std::move(given); }

    void send(protocol::JobId job, const protocol::Order& order) override {
        const auto* assignment = std::get_if<protocol::Assignment>(&order);
        if (assignment != nullptr) server_.note_start(line->agent, job, *assignment);
        send([job, order](Agent& agent) { agent.obey(job, order); }, assignment == nullptr);
    }

    void send(const std::function<void(Agent&)>& message, bool may_repeat) const {
        Dice& dice = server_.world_.dice;
        do {
            line->to_agent.send(dice, [&agent = line->agent, message] { message(agent); });
        } while (may_repeat && dice.one_in(5));
    }

    std::shared_ptr<Line> line;
    protocol::EventHandler handler;
    std::map<protocol::JobId, std::uint64_t> counts;
    std::set<protocol::JobId> unacknowledged;
    os::TimedExecutor::Handle absence;

private:
    Server& server_;
};

void Server::SlowExecutor::post(Callback work) {
    queue_.push_back(std::move(work));
    if (!timer_) run_next_later();
}

void Server::SlowExecutor::run_next_later() {
    timer_ = world_.loop.after(world_.dice.up_to(world_.dice.one_in(30) ? 300ms : 3ms), [this] {
        const Callback work = std::move(queue_.front());
        queue_.pop_front();
        timer_.reset();
        if (!queue_.empty()) run_next_later();
        work();
    });
}

Server::Server(World& world)
    : world_(world),
      coordinator_(coordinator::make_coordinator(
          {world.store, world.loop, store_executor_, world.witness, {.for_machine = 24h}})) {}

Server::~Server() {
    for (const auto& line : lines_) close(line);
}

void Server::close(const std::shared_ptr<Line>& line) {
    line->to_server.cut();
    line->to_agent.send(world_.dice, [line] { line->agent.hang_up(line); });
}

void Server::adopt(std::vector<coordinator::OpenedRun> runs) {
    for (const coordinator::AgentName& name : coordinator_->runs().adopt(std::move(runs))) {
        if (name.id != coordinator::pool_id(Pool::name)) await_return(name.id);
    }
}

Server::Member& Server::member_named(const std::string& id) {
    auto& member = members_[id];
    if (!member) member = std::make_unique<Member>(*this);
    return *member;
}

std::shared_ptr<Line> Server::accept(Agent& agent) {
    return lines_.emplace_back(std::make_shared<Line>(Line{agent}));
}

void Server::greet(const std::shared_ptr<Line>& line, const std::set<protocol::JobId>& held) {
    const std::string& id = line->agent.name.id;
    if (members_.contains(id)) {
        if (const auto earlier = members_.at(id)->line) {
            close(earlier);
            coordinator_->agents().detach(id);
        }
        await_return(id);
    }
    coordinator_->runs().save([this, line, held](bool is_saved) {
        if (!is_saved) close(line);
        if (is_saved && !hung_up_.contains(line)) welcome(line, held);
    });
}

void Server::welcome(const std::shared_ptr<Line>& line, const std::set<protocol::JobId>& held) {
    const Agent& agent = line->agent;
    timeline::trace(agent.name.id + " connects");
    Member& member = member_named(agent.name.id);
    if (member.line) close(member.line);
    member.line = line;
    member.absence.reset();
    member.counts.clear();
    member.unacknowledged.clear();
    std::vector<protocol::Position> positions;
    for (const coordinator::HeldJob& each : coordinator_->agents().jobs_of(agent.name.id)) {
        if (held.contains(each.job)) positions.push_back({each.job, member.counts[each.job] = each.events});
    }
    member.send([positions](Agent& receiver) { receiver.welcome(positions); }, false);
    coordinator_->agents().attach(agent.name, agent.machine, member, held);
    coordinator_->agents().set_closed(agent.name.id, agent.credential.empty() ? "" : "is pooled");
    if (!agent.credential.empty()) coordinator_->pools().hand_over(agent.credential, agent.name.id, "");
}

void Server::receive(const std::shared_ptr<Line>& line, const protocol::Events& events) {
    Member& member = *members_.at(line->agent.name.id);
    std::uint64_t& count = member.counts[events.job];
    require(events.first == count, "event {} of job {} comes in place of {}", events.first, events.job, count);
    member.unacknowledged.insert(events.job);
    if (!acknowledger_) acknowledger_ = world_.loop.after(50ms, [this] { acknowledge(); });
    for (std::string_view frames = events.frames; !frames.empty(); ++count) {
        const protocol::JobEvent event = protocol::take_event(frames).value();
        do {
            member.handler(events.job, event);
        } while (std::holds_alternative<protocol::JobResult>(event) && world_.dice.one_in(5));
    }
}

void Server::acknowledge() {
    acknowledger_.reset();
    for (const auto& [id, member] : members_) {
        std::vector<protocol::Position> positions;
        for (const protocol::JobId job : std::exchange(member->unacknowledged, {}))
            positions.push_back({job, member->counts.at(job)});
        if (!member->line || positions.empty()) continue;
        coordinator_->runs().save([this, id, line = member->line, positions](bool is_saved) {
            if (!members_.contains(id) || members_.at(id)->line != line) return;
            if (is_saved) {
                members_.at(id)->send([positions](Agent& agent) { agent.release(positions); }, true);
                return;
            }
            for (const protocol::Position& each : positions) members_.at(id)->unacknowledged.insert(each.job);
            if (!acknowledger_) acknowledger_ = world_.loop.after(1s, [this] { acknowledge(); });
        });
    }
}

void Server::hang_up(const std::shared_ptr<Line>& line) {
    const std::string& id = line->agent.name.id;
    hung_up_.insert(line);
    if (!members_.contains(id) || members_.at(id)->line != line) return;
    await_return(id);
    coordinator_->agents().detach(id);
}

void Server::await_return(const std::string& id) {
    Member& member = member_named(id);
    member.line.reset();
    member.absence = world_.loop.after(1500ms, [this, id] {
        timeline::trace(id + " is lost");
        const auto gone = members_.extract(id);
        coordinator_->agents().lose(id, "was away");
    });
}

bool Server::upload(const std::string& credential) {
    const auto assignment = coordinator_->agents().assignment_for(credential);
    if (!assignment) return false;
    world_.store.artifacts(static_cast<store::RunId>(parse_count(assignment->run).value()))
        .add({.name = replace_all(assignment->cell, "/", " "), .cell = assignment->cell},
             world_.store.blobs().new_file().get(), protocol::IfNameTaken::fail, 1);
    return true;
}

void Server::note_start(const Agent& agent, protocol::JobId job, const protocol::Assignment& assignment) {
    Ledger& ledger = world_.ledger;
    const auto run = static_cast<store::RunId>(parse_count(assignment.run).value());
    Execution start{job, run, assignment.cell, agent.name.id,
                    levels_of(*ledger.runs.at(run).blueprint, assignment.cell)};
    for (const Gpu& gpu : assignment.gpus.value()) {
        if (start.gpu_ids.size() < assignment.resources.gpus) start.gpu_ids.push_back(gpu.id);
    }
    timeline::trace(fmt::format("{}:{} is sent to {} as job {}", run, start.cell, start.agent, job));
    std::vector<const Execution*> beside;
    for (const auto& [id, member] : members_) {
        for (const coordinator::HeldJob& held : coordinator_->agents().jobs_of(id)) {
            const auto other = ledger.executions.find(held.job);
            if (other != ledger.executions.end() && !other->second.conclusion) beside.push_back(&other->second);
        }
    }
    judge_start(ledger, start, agent.machine, beside);
    require(ledger.executions.emplace(job, std::move(start)).second, "job {} is sent twice", job);
}

}  // namespace ciorch::simulation
