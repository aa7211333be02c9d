#include "active_run.hpp"

#include "ciorch/base/overloaded.hpp"
#include "ciorch/expr/codec.hpp"
#include "ciorch/expr/json.hpp"
#include "ciorch/store/artifacts.hpp"

#include "run_files.hpp"

namespace ciorch::coordinator {
namespace {

/// How far the store may lag behind the run.
constexpr Duration flush_delay{100};

store::RunRecord first_record(const Launch& launch, store::Store& store) {
    const RunRequest& request = launch.request;
    const expr::Value& github = request.contexts["github"];
    store::RunRecord record{.directory = request.directory,
                            .path = request.path,
                            .workflow = github["workflow"].string(),
                            .event = github["event_name"].string(),
                            .ref = github["ref"].string(),
                            .sha = github["sha"].string(),
                            .status = Status::in_progress,
                            .started_at = timestamp_now(),
                            .actions = launch.pins};
    if (launch.earlier) {
        record.first_id = launch.earlier->first_id;
        record.number = launch.earlier->number;
        record.attempt =
            store.find_run(read_latest_attempt(store.home(), record.first_id)).value_or(*launch.earlier).attempt + 1;
    }
    return record;
}

}  // namespace

ActiveRun::ActiveRun(Launch launch, store::Store& store, os::EventLoop& loop, Observer& observer)
    : launch_(std::move(launch)),
      store_(store),
      loop_(loop),
      observer_(observer),
      record_(first_record(launch_, store)),
      claim_(store.add_run(record_, expr::encode(launch_.request))),
      folder_(store.home().run(record_.id)),
      contexts_(launch_.request.contexts.members()),
      event_(expr::to_json(launch_.request.contexts["github"]["event"])),
      filter_(launch_.request.matrix_terms) {
    write_grant(folder_, launch_.request.grant);
    for (const auto& [name, commit] : launch_.pins) write_pin(folder_, name, commit);
    name_run();
    if (!launch_.earlier) return;
    write_latest_attempt(store.home(), record_.first_id, record_.id);
    for (store::CellRecord& cell : store.cells(launch_.earlier->id)) {
        if (!cell.environments.empty()) environments_[cell.cell] = cell.environments;
        if (launch_.only_failed && cell.conclusion == Conclusion::success)
            keepable_.emplace(std::string(cell.cell), std::move(cell));
    }
}

void ActiveRun::name_run() {
    expr::Object github = launch_.request.contexts["github"].members();
    github.set("run_id", std::to_string(record_.first_id));
    github.set("run_number", std::to_string(record_.number));
    github.set("run_attempt", std::to_string(record_.attempt));
    contexts_.set("github", std::move(github));
    try {
        record_.title = trim(launch_.workflows->find(launch_.workflows->root())->run_name.text({contexts_}));
    } catch (const Error& error) {
        warn_once(fmt::format("{}: 'run-name' is not used: {}", record_.path, error.what()));
    }
}

void ActiveRun::warn_once(const std::string& message) {
    if (warnings_.insert(message).second) observer_.warn(message);
}

std::size_t ActiveRun::add_cell(const plan::Nesting& nesting, const std::string& job_id, const plan::Cell& cell) {
    const std::size_t serial = cells_.size();
    cells_.push_back({.serial = serial,
                      .id = nesting.id_prefix + job_id,
                      .cell = nesting.key_prefix + cell.key,
                      .name = nesting.name_prefix + cell.name,
                      .matrix = cell.matrix,
                      .attempt = record_.attempt,
                      .continue_on_error = cell.continue_on_error});
    if (const auto found = environments_.find(cells_.back().cell); found != environments_.end())
        cells_.back().environments = found->second;
    changed(serial);
    return serial;
}

const store::CellRecord* ActiveRun::carry_over(std::size_t serial) {
    const auto found = keepable_.find(cells_[serial].cell);
    if (found == keepable_.end() || !launch_.earlier) return nullptr;
    const store::Home& home = store_.home();
    try {
        store::share_log(home.run(launch_.earlier->id), found->second.serial, folder_, serial);
        store::Artifacts(home, record_.id).inherit({home, launch_.earlier->id}, found->first);
    } catch (const Error& error) {
        warn_once(fmt::format("{} runs again, since its files cannot be taken over: {}", found->first, error.what()));
        return nullptr;
    }
    cells_[serial] = found->second;
    cells_[serial].serial = serial;
    changed(serial);
    return &cells_[serial];
}

Duration ActiveRun::time_in_steps(std::size_t serial) const {
    const auto& steps = cells_[serial].steps;
    Timestamp longest = 0;
    for (const auto& step : steps) longest = std::max(longest, step.finished_at - steps.front().started_at);
    return Duration(longest);
}

void ActiveRun::start_cell(std::size_t serial, std::string platform) {
    store::CellRecord& cell = cells_[serial];
    cell.status = Status::in_progress;
    cell.platform = std::move(platform);
    cell.started_at = timestamp_now();
    changed(serial);
}

void ActiveRun::record(std::size_t serial, const protocol::JobEvent& event) {
    store::CellRecord& cell = cells_[serial];
    std::visit(Overloaded{[&](const protocol::LogChunk& chunk) { write_log(serial, chunk.text); },
                          [&](const protocol::StepReport& step) {
                              if (step.number >= cell.steps.size()) cell.steps.emplace_back();
                              cell.steps[std::min(step.number, cell.steps.size() - 1)] = step;
                              changed(serial);
                          },
                          [&](const protocol::Annotation& annotation) { cell.annotations.push_back(annotation); },
                          [&](const protocol::Waiting& waiting) {
                              if (!waiting.is_waiting) cell.started_at = timestamp_now();
                              changed(serial);
                          },
                          [&](const protocol::Platform& platform) { cell.platform = platform.name; },
                          [](const protocol::JobResult&) {}},
               event);
}

void ActiveRun::write_log(std::size_t serial, std::string_view text) {
    try {
        logs_.try_emplace(serial, folder_, serial, launch_.request.log_cap).first->second.append(text);
    } catch (const Error& error) {
        warn_once(fmt::format("the stored logs of run {} are not complete: {}", record_.id, error.what()));
    }
    observer_.cell_wrote(record_, cells_[serial], text);
}

void ActiveRun::finish_cell(std::size_t serial, protocol::JobResult result) {
    logs_.erase(serial);
    cells_[serial].outputs = std::move(result.outputs);
    for (auto& [key, packages] : result.environments) cells_[serial].environments[key] = std::move(packages);
    cells_[serial].complete(result.conclusion, std::move(result.reason), timestamp_now());
    changed(serial);
}

void ActiveRun::finish(Conclusion conclusion, const std::string& reason) {
    const bool went_well = conclusion == Conclusion::success || conclusion == Conclusion::skipped;
    const std::string misuse = went_well ? filter_.complaint() : "";
    record_.status = Status::completed;
    record_.conclusion = misuse.empty() || launch_.shares_selection ? conclusion : Conclusion::failure;
    record_.reason = misuse.empty() ? reason : misuse;
    record_.finished_at = timestamp_now();
    flush();
    observer_.run_finished(record_, cells_, misuse);
}

void ActiveRun::changed(std::size_t serial) {
    unsaved_.insert(serial);
    if (!flush_timer_) flush_timer_ = loop_.after(flush_delay, [this] { flush(); });
    observer_.cell_changed(record_, cells_[serial]);
}

void ActiveRun::flush() {
    flush_timer_.reset();
    std::vector<const store::CellRecord*> cells;
    cells.reserve(unsaved_.size());
    for (const std::size_t serial : unsaved_) cells.push_back(&cells_[serial]);
    try {
        record_.actions = read_pins(folder_);
        store_.save(record_, cells);
        unsaved_.clear();
    } catch (const Error& error) {
        warn_once(fmt::format("the record of run {} is behind: {}", record_.id, error.what()));
    }
}

}  // namespace ciorch::coordinator
