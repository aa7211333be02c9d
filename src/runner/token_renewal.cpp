#include "token_renewal.hpp"

#include "ciorch/builtin/checkout_state.hpp"

namespace ciorch::runner {
namespace {

void renew(const StepContext& context) {
    Job& job = context.job;
    const std::string earlier = job.token();
    const builtin::Invocation call = job.invocation({}, {});
    StopToken stop_token(context.stop_token, [] { return false; });
    if (job.is_cancelled()) stop_token.limit(std::chrono::seconds(20));  // its last steps have little time
    const std::string token =
        job.perform(job.starter(builtin::renew_token, call), context.log, stop_token).outputs.at(0).second;
    job.set_token(token);
    workflow::Pairs changed;
    for (const auto& [name, value] : context.variables.env()) {
        if (value.string().contains(earlier)) changed.emplace_back(name, replace_all(value.string(), earlier, token));
    }
    context.variables.set(changed);
    for (const QueuedPost& post : context.actions.posts) {
        if (post.task->action->builtin != nullptr) builtin::replace_checkout_token(post.task->state, earlier, token);
    }
}

}  // namespace

void TokenRenewal::renew_if_due(const StepContext& context) {
    const std::int64_t interval = context.job.assignment.token_renewal;
    const Timestamp now = timestamp_now();
    if (interval == 0 || std::abs(now - renewed_at_) < interval) return;
    try {
        renew(context);
        renewed_at_ = now;
    } catch (const std::exception& error) {
        context.log->warning(fmt::format("GITHUB_TOKEN is not renewed, and may have expired: {}", error.what()));
    }
}

}  // namespace ciorch::runner
