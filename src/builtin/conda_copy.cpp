#include "conda_copy.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "ciorch/expr/json.hpp"
#include "ciorch/os/file_status.hpp"

namespace ciorch::builtin {
namespace {

/// Without reading all of a large library into memory.
bool file_holds(int fd, std::string_view text) {
    bool is_found = false;
    std::string window;
    const std::boyer_moore_horspool_searcher searcher(text.begin(), text.end());
    os::read_pieces(fd, [&](std::string_view piece) {
        window += piece;
        is_found = is_found || std::search(window.begin(), window.end(), searcher) != window.end();
        window.erase(0, window.size() - std::min(window.size(), text.size()));
    });
    return is_found;
}

class PrefixCopier {
public:
    PrefixCopier(const Path& from, const Path& to) : from_(from), to_(to) {}

    void copy(const Path& name) const {
        const Path source = from_ / name;
        const Path target = to_ / name;
        const std::filesystem::file_status status = os::symlink_status(source);
        if (std::filesystem::is_directory(status)) {
            os::make_folders(target);
            os::check_listable(source);
            for (const std::string& entry : os::list_names(source)) copy(name / entry);
        } else if (std::filesystem::is_symlink(status)) {
            os::create_symlink(with_new_prefix(os::read_symlink(source).native()), target);
        } else if (std::filesystem::is_regular_file(status)) {
            copy_file(source, target);
            std::filesystem::permissions(target, status.permissions());
        }
    }

private:
    void copy_file(const Path& source, const Path& target) const {
        const os::Fd file = value_or_throw(os::open_to_read(source));
        // A file with a second name is the package cache's own, and so was not changed for this environment. Python
        // corrects the paths in its byte code itself.
        if (source.extension() != ".pyc" && std::filesystem::hard_link_count(source) == 1 &&
            file_holds(file.get(), is_windows ? from_.filename().native() : from_.native())) {
            std::string content = value_or_throw(os::read_file(source));
            os::write_file(target,
                           content.contains('\0') ? relocate_binary(std::move(content)) : relocate_text(content));
            return;  // with a new time, which outdates its byte code
        }
        os::copy_content(file.get(), os::create_file(target).get(), target.native());
        std::filesystem::last_write_time(target, std::filesystem::last_write_time(source));
    }

    std::string with_new_prefix(std::string_view text) const {
        const std::string moved = replace_all(text, from_.native(), to_.native());
        return is_windows ? replace_all(moved, system_spelling(from_), system_spelling(to_)) : moved;
    }

    std::string relocate_text(std::string_view text) const {
        constexpr std::size_t longest_first_line = 255;
        const std::string start = "#!" + from_.native() + "/bin/";
        const bool is_too_long = with_new_prefix(text.substr(0, text.find('\n'))).size() > longest_first_line;
        // The kernel would cut such an interpreter's path short.
        if (text.starts_with(start) && (is_too_long || to_.native().contains(' ')))
            return "#!/usr/bin/env " + with_new_prefix(text.substr(start.size()));
        return with_new_prefix(text);
    }

    /// Packages are built for a very long prefix, and conda fills what a shorter one leaves of each string with zeros.
    std::string relocate_binary(std::string content) const {
        for (auto at = content.find(from_.native()); at != std::string::npos; at = content.find(from_.native(), at)) {
            const std::size_t end = std::min(content.find('\0', at), content.size());
            const std::size_t room = std::min(content.find_first_not_of('\0', end), content.size()) - at;
            std::string text = with_new_prefix(std::string_view(content).substr(at, end - at));
            if (text.size() >= room) {
                at = end;  // no package brought it, and the old path stays readable
                continue;
            }
            text.resize(std::max(text.size(), end - at), '\0');
            at += text.copy(&content[at], text.size());
        }
        return content;
    }

    const Path& from_;
    const Path& to_;
};

}  // namespace

void copy_environment(const Path& from, const Path& to) {
    const os::Fd no_clean_up = os::lock(from, os::LockMode::shared);
    if (!os::is_folder(from)) throw Error("gc has just removed the environment {}", from.string());
    PrefixCopier(from, to).copy({});
}

void copy_environment_files(const Path& from, const Path& to, const Strings& files) {
    const PrefixCopier copier(from, to);
    Path last_folder;
    for (const auto& file : files) {
        if (Path folder = (to / file).parent_path(); folder != last_folder)
            os::make_folders(last_folder = std::move(folder));
        copier.copy(file);
    }
}

Strings files_of_packages(const Path& prefix, const std::function<bool(const std::string&)>& is_wanted) {
    std::set<std::string> files;
    for (const Path& record : os::list_folder(prefix / "conda-meta")) {
        std::string name = record.stem();  // NAME-VERSION-BUILD
        name = name.substr(0, name.rfind('-'));
        if (record.extension() != ".json" || !is_wanted(name.substr(0, name.rfind('-')))) continue;
        const expr::Value package = value_or_throw(expr::parse_json(value_or_throw(os::read_file(record))));
        for (const expr::Value& file : package["files"].items()) files.insert(file.string());
    }
    return {files.begin(), files.end()};
}

}  // namespace ciorch::builtin
