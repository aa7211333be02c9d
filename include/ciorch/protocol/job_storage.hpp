#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ciorch/base/json.hpp"
#include "ciorch/os/files.hpp"
#include "ciorch/protocol/messages.hpp"

namespace ciorch::protocol {

/// Why a cache entry is not saved.
constexpr const char* cache_mode_refusal = "the job's cache-mode does not allow it";

/// A remote repository's files at one commit. The folder is shared, and must not be changed.
struct Fetched {
    std::string folder;
    std::string commit;
    /// For the user, when the server could not be asked.
    std::string warning;
};
BOOST_DESCRIBE_STRUCT(Fetched, (), (folder, commit, warning))

/// The run's repository as its forge has it now.
struct CurrentSource {
    /// What was asked for: the ref in full, unless it was a commit, and the commit.
    std::string ref;
    std::string commit;
    /// For git::receive_snapshot().
    os::Fd transfer;
};
BOOST_DESCRIBE_STRUCT(CurrentSource, (), (ref, commit))

struct CacheEntry {
    std::string key;
    /// A hash of the paths and the compression, as GitHub's toolkit computes it.
    std::string version;
    /// Whether ciorch packed it. Other entries may hold anything.
    bool is_native = false;
    /// A second version that finds it, or nothing.
    std::string alias;
};

BOOST_DESCRIBE_STRUCT(CacheEntry, (), (key, version, is_native, alias))

struct CacheHit {
    CacheEntry entry;
    /// Its bytes are those that were saved.
    os::Fd content;
};

enum class ArtifactFormat : std::uint8_t { tar_zstd, zip, single_file };
BOOST_DESCRIBE_ENUM(ArtifactFormat, tar_zstd, zip, single_file)

struct Artifact {
    std::uint64_t id = 0;
    std::string name;
    ArtifactFormat format = ArtifactFormat::tar_zstd;
    std::uint64_t size = 0;
    /// SHA-256 of the stored bytes, in hexadecimal.
    std::string digest;
    /// The key of the cell that uploaded it.
    std::string cell;
    Timestamp created_at = 0;
    /// 0 asks for the default.
    Timestamp expires_at = 0;
    /// It is from an attempt that failed and was retried, and no job sees it.
    bool is_superseded = false;
    /// Empty unless the name holds a secret. Only the run's own jobs, and trusted ones, may then be told `name`.
    std::string masked_name;

    /// A copy with `masked_name` as its name, for all other readers.
    Artifact masked() const;
};
BOOST_DESCRIBE_STRUCT(Artifact, (),
                      (id, name, format, size, digest, cell, created_at, expires_at, is_superseded, masked_name))

enum class IfNameTaken : std::uint8_t {
    fail,
    replace,
    /// Keep both, to be unpacked over each other.
    add,
};
BOOST_DESCRIBE_ENUM(IfNameTaken, fail, replace, add)

/// `reuse` is a ReuseRecord. `durations` has a line for each of a shard's tests: its seconds or nothing, a tab, and its
/// name.
enum class ReportKind : std::uint8_t { tests, tables, page, reuse, durations };
BOOST_DESCRIBE_ENUM(ReportKind, tests, tables, page, reuse, durations)

/// Of each file for JobStorage::save_report().
constexpr std::uint64_t largest_report = std::uint64_t{64} << 20U;

/// Asks for the latest whole run of a workflow that serves a purpose.
struct BaselineQuery {
    enum class Purpose : std::uint8_t { artifacts, tests, table };
    BOOST_DESCRIBE_NESTED_ENUM(Purpose, artifacts, tests, table)

    Purpose purpose = Purpose::artifacts;
    /// A file's name or path, or a workflow's name; empty for the run's own.
    std::string workflow;
    /// Empty for the default branch.
    std::string branch;
    std::string table;
};
BOOST_DESCRIBE_STRUCT(BaselineQuery, (), (purpose, workflow, branch, table))

struct Baseline {
    std::optional<std::int64_t> run;
    /// What was looked for, such as "nightly.yml on main".
    std::string description;
    /// The encoded report::Table that stands for the cell's there; null for none.
    Json table;
};
BOOST_DESCRIBE_STRUCT(Baseline, (), (run, description, table))

/// What the result of a job with `reuse` has depended on. The member names are the stored format.
struct ReuseRecord {
    /// What is known before it runs: from a name such as `src/model.py` or `matrix.python` to a hash.
    StringMap inputs;
    /// What its steps have asked for, with a hash of each answer, so that a later job can ask again.
    StringMap reads;
    /// As fingerprints_of() gives them: those that it has left.
    Strings artifacts;
    /// Why the result can serve no other run; empty when it can.
    std::string obstacle;
};
BOOST_DESCRIBE_STRUCT(ReuseRecord, (), (inputs, reads, artifacts, obstacle))

struct EarlierResult {
    std::int64_t run = 0;
    ReuseRecord record;
};
BOOST_DESCRIBE_STRUCT(EarlierResult, (), (run, record))

/// What a reused job reports besides its files.
struct ReusedResult {
    JobResult result;
    std::vector<Annotation> annotations;
    /// Those of all its steps.
    std::string summary;
};
BOOST_DESCRIBE_STRUCT(ReusedResult, (), (result, annotations, summary))

/// A hash of the name and the content of each, sorted.
Strings fingerprints_of(const std::vector<Artifact>& artifacts);

/// Before a run's id, it means that attempt and not the latest.
constexpr std::string_view exact_run = "=";

/// The one way in which a job reaches what the coordinator's side keeps: its source, actions, caches, artifacts and
/// reports. It is called in the job's supervisor and in processes forked from that, by one thread at a time, and throws
/// Error.
class JobStorage {
public:
    virtual ~JobStorage() = default;

    /// A snapshot repository on this machine; empty when no step of the run needs one.
    virtual Path source() = 0;
    /// Only for a server's copy of a remote. It has all branches and tags, and the branch, tag, ref or commit that is
    /// `wanted`, without what the `known` commits hold.
    virtual CurrentSource current_source(const std::string& wanted, const Strings& known) = 0;

    /// The folder that stands in for a repository's actions at every ref, if one does.
    virtual std::optional<Path> substitute(const std::string& repository) = 0;
    /// A ref means one commit throughout a run and its reruns.
    virtual Fetched fetch(const std::string& repository, const std::string& ref) = 0;

    /// An unnamed file to fill and hand to save_cache() or save_artifact(). It vanishes otherwise.
    virtual os::Fd new_file() = 0;

    /// The job's own branch goes first, and within a branch each key in turn: the whole key, then the newest entry that
    /// starts with it.
    virtual std::optional<CacheHit> find_cache(const Strings& keys, const Strings& versions) = 0;
    /// Why saving would be pointless; empty when it would not.
    virtual std::string cache_refusal(const CacheEntry& entry) = 0;
    /// Returns why it was not saved, or nothing.
    virtual std::string save_cache(const CacheEntry& entry, int file) = 0;

    /// Oldest first. `run_id` is a `github.run_id` of the same repository, or empty for this run. With a `name` it may
    /// leave out the others, which is far quicker in a large run.
    virtual std::vector<Artifact> artifacts(const std::string& run_id, const std::string& name) = 0;
    virtual os::Fd open_artifact(const std::string& run_id, std::uint64_t id) = 0;
    /// Takes the name, format and expiry from `artifact`, and returns it complete.
    virtual Artifact save_artifact(Artifact artifact, int file, IfNameTaken policy) = 0;
    virtual void delete_artifact(std::uint64_t id) = 0;

    /// The same query gets the same answer throughout a run.
    virtual Baseline find_baseline(const BaselineQuery& query) = 0;
    /// Replaces an earlier report of that kind from the same attempt.
    virtual void save_report(ReportKind kind, int file) = 0;

    /// The cell's latest trusted result with that ReuseOutcome::key, or else with any.
    virtual std::optional<EarlierResult> find_result(const std::string& key) = 0;
    /// Makes the artifacts and reports of that result the job's own: all, or none when it throws.
    virtual ReusedResult reuse_result(const std::string& key, std::int64_t run) = 0;

    /// These two are for a shard. The split has a line for each test of earlier runs: the number of its shard, a tab
    /// and its name. It is the same for all shards of the cell, also in a rerun.
    virtual std::string shard_split() = 0;
    /// Whether the first shard to ask has had the same hash of the names of all tests.
    virtual bool has_same_tests(const std::string& hash) = 0;

    /// A further GITHUB_TOKEN with the same permissions. Only for a job with an Assignment::token_renewal.
    virtual std::string renew_token() = 0;
};

using JobStorageFactory = std::function<std::unique_ptr<JobStorage>(const Assignment&)>;

/// Throw Error for what GitHub refuses too, which includes any name that is not one plain path segment.
void check_artifact_name(std::string_view name);
void check_cache_key(std::string_view key);

}  // namespace ciorch::protocol
