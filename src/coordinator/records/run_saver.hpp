#pragma once

#include "active_run.hpp"

namespace ciorch::coordinator {

/// Brings the store up to date with the runs, in batches of which one at a time is with the store's executor.
class RunSaver {
public:
    explicit RunSaver(const Context& context) : context_(context) {}

    /// It is saved soon, and kept alive until then.
    void note_change(std::shared_ptr<ActiveRun> run);
    /// As RunControl::save().
    void save(std::function<void(bool)> done);
    bool is_behind() const { return is_behind_; }

private:
    void plan_batch();
    void start_batch();
    void end_batch(const std::vector<SaveResult>& results);

    const Context& context_;
    std::map<store::RunId, std::shared_ptr<ActiveRun>> changed_;
    std::vector<std::function<void(bool)>> waiting_;
    /// Those of the batch that is under way.
    std::vector<std::shared_ptr<ActiveRun>> saving_;
    std::vector<std::function<void(bool)>> served_by_batch_;
    bool is_saving_ = false;
    bool is_behind_ = false;
    os::TimedExecutor::Handle timer_;
    /// For a batch that ends after the saver has.
    std::shared_ptr<RunSaver*> self_ = std::make_shared<RunSaver*>(this);
};

}  // namespace ciorch::coordinator
