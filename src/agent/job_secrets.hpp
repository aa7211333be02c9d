#pragma once

#include "ciorch/os/shared_texts.hpp"
#include "ciorch/protocol/messages.hpp"
#include "ciorch/runner/masker.hpp"

namespace ciorch::agent {

/// What a job must not give away: its secrets, and the values that its steps mask. The supervisor and the processes
/// that it forks share one.
class JobSecrets {
public:
    static constexpr std::size_t most_added_bytes = std::size_t{64} << 20U;

    /// `added` is empty, and has room for that many. Both must outlive this.
    JobSecrets(const protocol::Assignment& assignment, os::SharedTexts& added)
        : assignment_(assignment), added_(added) {}

    /// Throws Error when the job has added too much.
    void add(std::string_view value);
    Strings all() const;
    /// For processes that are not forked: the values that are added from now on go to `file` too, or are read from it.
    void write_added_to(Path file) { written_file_ = std::move(file); }
    void read_added_from(Path file) { read_file_ = std::move(file); }
    bool empty() const { return assignment_.masks.empty() && added_.empty() && read_file_.empty(); }

    /// For text that only people read.
    std::string mask(std::string_view text) const;
    /// For names and files that programs still use. It skips lines of secrets that are shorter than `shortest`, and
    /// over those that the job's own definition spells out, such as a user name that is also the repository's.
    runner::Masker cautious_masker(std::size_t shortest) const;

    /// A shorter secret, such as `true`, would be found in files that have nothing to do with it.
    runner::Masker file_masker() const { return cautious_masker(8); }

    /// For a file name that people see. Each secret becomes `masked-` and random digits. Empty when it has none.
    std::optional<std::string> masked_name(std::string_view name) const;

    /// For a name that is stored and looked up again. Each secret becomes `masked-` and a few digits of its hash.
    std::string hide_in_name(std::string_view name) const;
    /// Undoes that, for the secrets that this job has.
    std::string reveal_in_name(std::string_view name) const;
    static bool is_hidden_in(std::string_view name);
    /// hide_in_name() for a text that must come back exactly. Throws Error when it would not.
    std::string hide_reversibly(std::string_view text) const;

private:
    Strings added() const;
    runner::Masker full_masker() const;
    std::string stand_in(std::string_view secret) const;

    const protocol::Assignment& assignment_;
    os::SharedTexts& added_;
    Path written_file_;
    Path read_file_;
};

bool holds_secret(int file, const runner::Masker& masker);

}  // namespace ciorch::agent
