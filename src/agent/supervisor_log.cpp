#include "supervisor_log.hpp"

namespace ciorch::agent {

runner::JobSetup& SupervisorLog::setup() {
    if (!setup_) setup_.emplace(runner_context_, channel_);
    return *setup_;
}

void SupervisorLog::set_waiting(bool is_waiting) {
    if (std::exchange(is_waiting_, is_waiting) != is_waiting) channel_.send(protocol::Waiting{is_waiting});
}

void SupervisorLog::annotate(const std::string& level, const std::string& message) {
    const std::string text = masked(message);
    const std::string line = fmt::format("##[{}]{}\n", level, text);
    channel_.send(protocol::LogChunk{line});
    channel_.send(protocol::Annotation{level, text});
}

}  // namespace ciorch::agent
