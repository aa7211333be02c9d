#include "variables.hpp"

namespace ciorch::runner {

std::string Variables::path(const std::string& base) const {
    if (folders_.empty()) return base;
    return join({folders_.rbegin(), folders_.rend()}, path_separator).append(base.empty() ? "" : path_separator) + base;
}

void Variables::set(const workflow::Pairs& pairs) {
    for (const auto& [name, value] : pairs) env_.set(name, value);
    if (changes_) changes_->env.insert(changes_->env.end(), pairs.begin(), pairs.end());
}

void Variables::add_path(const std::string& folder) {
    std::erase(folders_, folder);
    folders_.push_back(folder);
    if (changes_) changes_->paths.push_back(folder);
}

void Variables::apply(const Effects& effects, StepLog& log) {
    workflow::Pairs allowed = effects.env;
    if (std::erase_if(allowed, [](const auto& pair) { return equals_ignoring_case(pair.first, "NODE_OPTIONS"); }) > 0) {
        log.error("a step cannot set NODE_OPTIONS for later steps");
    }
    set(allowed);
    for (const auto& folder : effects.paths) add_path(folder);
}

Variables Variables::branch() const {
    Variables copy = *this;
    copy.changes_.emplace();
    return copy;
}

void Variables::merge(const Variables& branch) {
    if (!branch.changes_) return;
    set(branch.changes_->env);
    for (const auto& folder : branch.changes_->paths) add_path(folder);
}

}  // namespace ciorch::runner
