#include "world.hpp"

#include <algorithm>

#include <sqlite3.h>

#include "referee.hpp"

namespace ciorch::simulation {
namespace {

using namespace std::chrono_literals;

constexpr Duration troubled_time = 10s;

Duration disk_is_full_until;

bool is_disk_full() {
    return timeline::now() < disk_is_full_until;
}

schedule::Machine machine_with(std::uint64_t slots, std::size_t gpus, std::uint64_t size, bool is_rare) {
    schedule::Machine machine{.distribution = "debian-12",
                              .architecture = "X64",
                              .slots = slots,
                              .cpus = size,
                              .memory = size << 30U,
                              .hands_out_gpus = true,
                              .labels = {"self-hosted", "linux"}};
    if (is_rare) machine.labels.emplace_back("rare");
    while (machine.gpus.size() < gpus) machine.gpus.push_back({std::to_string(machine.gpus.size())});
    return machine;
}

schedule::Machine draw_machine(Dice& dice) {
    const std::size_t slots = 1 + dice.below(4);
    const std::size_t gpus = dice.below(4);
    const std::size_t size = 2 + dice.below(4);
    return machine_with(slots, gpus, size, dice.one_in(2));
}

coordinator::Launch launch_of(const Blueprint& blueprint, const std::string& repository) {
    const expr::Object github{{"event_name", "push"}, {"ref", "refs/heads/main"}, {"event", expr::Object()}};
    coordinator::Launch launch{
        {.directory = repository,
         .path = blueprint.path,
         .workflows = texts_of(blueprint),
         .contexts = expr::Object{{"github", github}, {"inputs", expr::Object()}, {"vars", expr::Object()}},
         .provenance = {.repository = repository},
         .concurrency_scope = repository}};
    for (const auto& [path, text] : launch.request.workflows) timeline::trace(fmt::format("{}\n{}", path, text));
    launch.workflows = coordinator::load_stored_workflows(launch.request);
    launch.deployments[fold_case(guarded_environment)].needs_approval = true;
    return launch;
}

}  // namespace

void hook_into_sqlite() {
    int (*const add_hook)(sqlite3*, char**, const sqlite3_api_routines*) = [](sqlite3* database, char**,
                                                                              const sqlite3_api_routines*) {
        sqlite3_commit_hook(database, [](void*) { return is_disk_full() ? 1 : 0; }, nullptr);
        return SQLITE_OK;
    };
    sqlite3_auto_extension(reinterpret_cast<void (*)()>(add_hook));
}

World::World(std::uint64_t seed, const store::Home& home)
    : dice(seed), witness(ledger, [this](store::RunId run) { approve_soon(run); }), store(home, clock, witness) {}

void World::play() {
    const std::shared_ptr<void> make_room(nullptr, [](void*) { disk_is_full_until = {}; });
    if (dice.one_in(4)) pool_.emplace(*this);
    start_server();
    plan_runs();
    for (std::size_t place = 1 + dice.below(3); place > 0; --place) add_agent(place, draw_machine(dice));
    for (std::size_t left = dice.below(12); left > 0; --left)
        timeline::after(dice.up_to(troubled_time / (1 + dice.below(3))), [this] { strike(); });
    timeline::after(troubled_time + 1ms, [this] { add_agent(0, machine_with(3, 2, 4, true)); });
    for (bool goes_on = true; goes_on;) {
        require(timeline::now() < std::chrono::years(1), "it never comes to rest");
        try {
            goes_on = timeline::step();
        } catch (const Crash&) {
            note("crashes between two writes");
            kill_server();
        }
    }
    judge_end(ledger, store);
}

void World::plan_runs() {
    coordinator::Launch launch;
    for (std::size_t left = 1 + dice.below(3); left > 0; --left) {
        if (blueprints_.empty() || dice.one_in(2)) {
            blueprints_.push_back(draw_blueprint(dice));
            launch = launch_of(blueprints_.back(), dice.one_in(5) ? "lab/other" : "lab/model");
        }
        timeline::after(dice.up_to(2s), [this, &blueprint = blueprints_.back(), launch] { submit(blueprint, launch); });
    }
}

void World::submit(const Blueprint& blueprint, const coordinator::Launch& launch) {
    if (!server || is_disk_full()) {
        timeline::after(500ms, [this, &blueprint, launch] { submit(blueprint, launch); });
        return;
    }
    const auto id = static_cast<store::RunId>(ledger.runs.size() + 1);
    timeline::trace(fmt::format(
        "run {} is of workflow {}", id,
        std::ranges::find(blueprints_, &blueprint, [](auto& each) { return &each; }) - blueprints_.begin() + 1));
    ledger.runs[id] = {&blueprint, launch.request.provenance.repository};
    launches_[id] = launch;
    coordinator::OpenedRun run = coordinator::open_run(store, launch);
    require(run.record.id == id, "a run has an unexpected id");
    server->coordinator().runs().submit(std::move(run));
}

void World::add_agent(std::size_t place, schedule::Machine machine) {
    const coordinator::AgentName name{fmt::format("agent{}.{}", place, agents_.size()), fmt::format("agent{}", place)};
    Agent& agent = agents_.emplace_back(*this, name, std::move(machine));
    if (place > 0) living_[place] = &agent;
}

Agent& World::add_pooled_agent(const std::string& credential) {
    const std::string id = fmt::format("pooled.{}", agents_.size());
    return agents_.emplace_back(*this, coordinator::AgentName{id, id}, machine_with(1, 1, 4, false), credential);
}

void World::note(const std::string& fault, const std::string& victim) {
    timeline::trace(fmt::format("FAULT: {} {}", fault, victim));
    ++faults[fault];
}

void World::strike() {
    const std::size_t kind = dice.below(11);
    const auto victim = living_.find(1 + dice.below(3));
    if (kind < 2 && victim != living_.end()) {
        note("killed agents", victim->second->name.id);
        victim->second->die();
        timeline::after(dice.up_to(2s), [this, place = victim->first] { add_agent(place, draw_machine(dice)); });
        living_.erase(victim);
    } else if (kind < 4 && victim != living_.end()) {
        note("partitions", victim->second->name.id);
        victim->second->cut_off(dice.up_to(3s));
    } else if (kind < 6 && server) {
        note("killed servers");
        kill_server();
    } else if (kind < 8) {
        witness.crash_after(1 + dice.below(6));
    } else if (kind == 8) {
        note("full disks");
        disk_is_full_until = timeline::now() + dice.up_to(2s);
    } else if (server && server->coordinator().runs().run_count() > 0) {
        const auto run = static_cast<store::RunId>(1 + dice.below(ledger.runs.size()));
        const bool at_once = dice.one_in(3);
        note("cancels", fmt::format("run {}{}", run, at_once ? " at once" : ""));
        server->coordinator().runs().cancel(run, at_once, "cancelled by a user");
    }
}

void World::kill_server() {
    server.reset();
    witness.forget_unsaved();
    timeline::after(1ms + dice.up_to(1s), [this] { start_server(); });
}

void World::start_server() {
    timeline::trace("the server starts");
    std::vector<coordinator::OpenedRun> runs;
    for (const store::RunRecord& run : store.unfinished_runs()) {
        coordinator::Launch launch = launches_.at(run.id);
        launch.adopted = run;
        runs.push_back(coordinator::open_run(store, std::move(launch)));
        approve_soon(run.id);
    }
    server = std::make_unique<Server>(*this);
    server->adopt(std::move(runs));
    if (pool_) pool_->join(server->coordinator());
}

void World::approve_soon(store::RunId run) {
    timeline::after(dice.up_to(1s), [this, run] {
        if (!server) return;
        for (const coordinator::Approval& each : server->coordinator().runs().approvals(run))
            server->coordinator().runs().approve(run, each, "an approver");
    });
}

}  // namespace ciorch::simulation
