#include "conda_pip.hpp"

#include <algorithm>

#include "ciorch/base/encoding.hpp"
#include "ciorch/os/process.hpp"

#include "conda_layout.hpp"
#include "console.hpp"

namespace ciorch::builtin {
namespace {

/// Empty unless the line is that option.
std::string value_of_option(std::string_view line, std::string_view brief, std::string_view full) {
    if (!line.starts_with(brief) && !line.starts_with(full)) return {};
    line.remove_prefix(line.starts_with(full) ? full.size() : brief.size());
    const Strings words = split_words(line.substr(line.starts_with('=') ? 1 : 0), "\"'");
    return words.empty() ? "" : words.front();
}

std::string find_editable(const Strings& requirements, const Path& folder, std::set<Path>& seen) {
    for (const auto& line : requirements) {
        const std::string target = value_of_option(trim(line), "-e", "--editable");
        const bool is_repository = target.substr(0, target.find(':')).contains('+') && target.contains(':');
        if (!target.empty() && !is_repository) return line;
        const std::string name = value_of_option(trim(line), "-r", "--requirement");
        const Path file = (folder / replace_all(name, "file:", "")).lexically_normal();
        if (name.empty() || !seen.insert(file).second) continue;
        const Strings inner = nonblank_lines(decode_text_file(os::read_file(file).value_or("")));
        if (std::string found = find_editable(inner, file.parent_path(), seen); !found.empty()) return found;
    }
    return {};
}

}  // namespace

void install_with_pip(const Invocation& call, const CondaRequest& request, const Path& prefix, const StringMap& env) {
    // Beside the environment file, since pip takes a nested -r from there.
    const os::TemporaryFolder name_source(call.temp, ".ciorch-pip-");
    const Path requirements = request.folder / (name_source.path().filename().native() + ".txt");
    os::write_file(requirements, join(request.pip, "\n") + "\n");
    os::Command pip{{program_in(prefix, "python"), "-m", "pip", "install", "-r", requirements}, env, request.folder};
    if (request.is_lock) pip.argv.emplace_back("--no-deps");
    if (request.upgrades_with_pip) append(pip.argv, {"--upgrade", "--exists-action=b"});
    const os::ExitStatus status = os::run_attached(pip);
    os::remove_tree(requirements);
    if (!status.ok()) throw Error("pip ended with {}", status.describe());
}

std::string find_editable_folder(const Strings& requirements, const Path& folder) {
    std::set<Path> seen;
    return find_editable(requirements, folder, seen);
}

Invocation without_users_packages(Invocation call) {
    const Path users = call.home() / ".local";
    const auto is_pythons = [](const std::string& name) { return name.starts_with("py"); };
    if (call.layout.isolation == protocol::Isolation::container || call.env.contains("PYTHONUSERBASE") ||
        std::ranges::none_of(os::list_names(users / "lib"), is_pythons))
        return call;
    const Path own = call.layout.folder / "_python-user";
    if (os::make_new_folder(own)) {
        // Workflows look there for what they have installed.
        os::make_folders(users / "bin");
        os::create_directory_symlink(users / "bin", own / "bin");
    }
    set_variable("PYTHONUSERBASE", call.env["PYTHONUSERBASE"] = own);
    return call;
}

}  // namespace ciorch::builtin
