#include "job_shard.hpp"

#include <set>

#include "ciorch/base/hash.hpp"
#include "ciorch/base/json_codec.hpp"

#include "shard_scripts.hpp"

namespace ciorch::runner {
namespace {

Path shard_folder(const Job& job) {
    return job.layout.folder / "_shard";
}

/// What the calls of ciorch_shard have recorded.
struct ListedTests {
    explicit ListedTests(const Job& job) {
        for (const Path& file : os::list_folder(shard_folder(job) / "calls")) {
            const std::string text = value_or_throw(os::read_file(file, protocol::largest_report));
            has_empty_call = has_empty_call || (text.contains("\n-") && !text.contains("\n+"));
            std::string_view rest = text;
            for (const std::string_view step = take_line(rest); !rest.empty();) {
                const std::string_view line = take_line(rest);
                if (line.empty()) continue;
                all.emplace(step, line.substr(1));
                if (line.starts_with('+')) chosen.emplace(line.substr(1));
            }
        }
    }

    /// Each with its step.
    std::set<std::pair<std::string, std::string>> all;
    std::set<std::string> chosen;
    bool has_empty_call = false;
};

/// From each name to its seconds.
std::map<std::string, double> read_durations(const Job& job) {
    std::map<std::string, double> durations;
    const std::string text = value_or_throw(os::read_file(shard_folder(job) / "durations", protocol::largest_report));
    for (std::string_view rest = text; !rest.empty();) {
        const std::string_view line = take_line(rest);
        if (const std::size_t tab = line.find('\t'); tab != std::string_view::npos)
            durations[std::string(line.substr(tab + 1))] += expr::parse_number(line.substr(0, tab));
    }
    return durations;
}

/// The longest of `names` that a test's name is, starts with or ends with, at one of the usual separators.
std::optional<std::string> find_listed_name(const std::set<std::string>& names, const std::string& test) {
    std::optional<std::string> found;
    const auto consider = [&](std::string part) {
        if (names.contains(part) && (!found || part.size() > found->size())) found = std::move(part);
    };
    consider(test);
    for (auto at = test.find_first_of(":. "); at != std::string::npos; at = test.find_first_of(":. ", at + 1)) {
        consider(test.substr(0, at));
        consider(test.substr(at + 1));
    }
    return found;
}

void save_durations(Job& job, const std::set<std::string>& names) {
    const std::map<std::string, double> durations = read_durations(job);
    std::string text;
    for (const std::string& name : names) {
        if (job.log.masker().occurs_in(name)) continue;
        const auto found = durations.find(name);
        text += fmt::format("{}\t{}\n", found == durations.end() ? "" : fmt::format("{:.4f}", found->second), name);
    }
    const os::Fd file = job.storage.new_file();
    os::write_all(file.get(), text, "the tests' durations");
    job.storage.save_report(protocol::ReportKind::durations, file.get());
}

}  // namespace

void set_up_shard(Job& job) {
    const Path folder = shard_folder(job);
    for (const auto& [name, text] :
         {std::pair{"bin/ciorch_shard", ciorch_shard_script},
          {"bin/ctest", ctest_script},
          {"python/ciorch_shard_plugin.py", ciorch_shard_plugin_script},
          // pytest finds the plugin through these. No index can have that version, in case `pip freeze` lists it.
          {"python/ciorch_shard-0+local.dist-info/METADATA",
           "Metadata-Version: 2.1\nName: ciorch-shard\nVersion: 0+local\n"},
          {"python/ciorch_shard-0+local.dist-info/entry_points.txt",
           "[pytest11]\nciorch_shard = ciorch_shard_plugin\n"}}) {
        os::make_folders((folder / name).parent_path());
        os::write_file(folder / name, text);
        using std::filesystem::perms;
        std::filesystem::permissions(folder / name, perms::all & ~perms::group_write & ~perms::others_write);
    }
    os::make_folders(folder / "calls");
    os::create_file(folder / "durations");
    os::write_file(folder / "split", job.storage.shard_split());
}

void add_shard_variables(const Job& job, StringMap& variables) {
    const Path folder = shard_folder(job);
    for (const auto& [name, entry] : {std::pair{"PATH", folder / "bin"}, {"PYTHONPATH", folder / "python"}}) {
        // PowerShell would open the scripts as documents, and report no failure. Bash has the functions below.
        if (is_windows && entry == folder / "bin") continue;
        std::string& list = variables[name];
        list = system_spelling(entry).append(list.empty() ? "" : path_separator).append(list);
    }
    // Bash takes these for functions, which outlast a login's new PATH and the activation of an environment.
    for (const char* name : {"ciorch_shard", "ctest"})
        variables[fmt::format("BASH_FUNC_{}%%", name)] =
            fmt::format("() {{ {} \"$@\"; }}", shell_quoted((folder / "bin" / name).native()));
    variables["CIORCH_SHARD_FOLDER"] = folder;
    variables["CIORCH_SHARD_DURATIONS"] = folder / "durations";
    variables["CIORCH_SHARD_INDEX"] = std::to_string(job.assignment.shard.index);
    variables["CIORCH_SHARD_TOTAL"] = std::to_string(job.assignment.shard.total);
}

void keep_step_whole(const workflow::Step& step, StringMap& variables) {
    expr::Mentions mentions;
    step.condition.collect(mentions);
    const auto is_shard = [](const expr::Reference& each) {
        return equals_ignoring_case(join(each.path, "."), "strategy.shard");
    };
    if (std::ranges::any_of(mentions.references, is_shard)) variables["CIORCH_SHARD_TOOL"] = "none";
}

bool is_empty_shard(const Job& job) {
    return job.assignment.shard.is_set() && ListedTests(job).has_empty_call;
}

void note_reported_durations(const Job& job, const std::vector<report::TestResult>& tests) {
    if (!os::exists(shard_folder(job) / "by-hand")) return;
    std::set<std::string> names = ListedTests(job).chosen;
    for (const auto& [name, seconds] : read_durations(job)) names.erase(name);
    std::string text;
    for (const report::TestResult& test : tests) {
        if (const auto name = test.seconds ? find_listed_name(names, test.name) : std::nullopt)
            text += fmt::format("{}\t{}\n", test.seconds.value_or(0), *name);
    }
    os::append_to_file(shard_folder(job) / "durations", text);
}

void finish_shard(const StepContext& context) {
    Job& job = context.job;
    if (job.is_cancelled()) return;
    const ListedTests tests(job);
    // The split stays as it is while jobs are resumed, or none could be.
    if (!tests.all.empty() && !job.assignment.resume.is_set()) save_durations(job, tests.chosen);
    if (job.has_failed()) return;
    if (tests.all.empty() && os::exists(shard_folder(job) / "by-hand"))
        throw Error("ciorch_shard was given no test names");
    if (!job.storage.has_same_tests(sha256_hex(json::write(std::vector(tests.all.begin(), tests.all.end())))))
        throw Error(
            "the shards have not found the same tests in the same steps, so some may not have run; rerun the whole "
            "cell once their names are the same each time");
    const std::string body = json::write(*job.assignment.body);
    if (!tests.all.empty()) {
        context.log->line(fmt::format("This shard has had {}.", count_of(tests.chosen.size(), "test")));
    } else if (!body.contains("CIORCH_SHARD_INDEX") && !body.contains("strategy.shard-total")) {
        context.log->warning(
            "each shard has done all the work, since no step has run ctest, ciorch_shard, or pytest with the "
            "PYTHONPATH that it was given");
    }
}

}  // namespace ciorch::runner
