// Only a repository's object folder is opened, so libgit2 reads no configuration and checks no owner. It is opened anew
// for each reader, so an idle repository holds no memory or descriptor, and threads share no handle.

#include <algorithm>

#include <git2.h>

#include "ciorch/git/repository.hpp"
#include "ciorch/os/shared_library.hpp"

#include "history.hpp"
#include "object_reader.hpp"

namespace ciorch::git {
namespace {

constexpr const char* libgit2_name = "libgit2.so." LIBGIT2_SOVERSION;

/// The functions that are used, without their prefix. Linking the library would slow every start of ciorch.
struct Libgit2 {
    os::SharedLibrary library{libgit2_name};
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member of that name
#define CIORCH_LOAD(name) decltype(git_##name)* name = library.find<decltype(git_##name)>("git_" #name)
    CIORCH_LOAD(error_last);
    CIORCH_LOAD(libgit2_init);
    CIORCH_LOAD(odb_exists_prefix);
    CIORCH_LOAD(odb_free);
    CIORCH_LOAD(odb_object_data);
    CIORCH_LOAD(odb_object_free);
    CIORCH_LOAD(odb_object_size);
    CIORCH_LOAD(odb_open);
    CIORCH_LOAD(odb_read);
    CIORCH_LOAD(odb_read_header);
    CIORCH_LOAD(oid_fromstrn);
    CIORCH_LOAD(oid_tostr_s);
#undef CIORCH_LOAD
};

const Libgit2& libgit2() {
    static const Libgit2 loaded = [] {
        const Libgit2 api;
        if (!api.library || api.libgit2_init() < 0)
            throw Error("the server needs the library {}; on Debian, 'apt install libgit2-{}'", libgit2_name,
                        LIBGIT2_SOVERSION);
        return api;
    }();
    return loaded;
}

/// Throws for a failure, but returns false for the code that is `expected`.
bool succeeds(int code, int expected = GIT_OK) {
    if (code >= 0 || code == expected) return code >= 0;
    const git_error* error = libgit2().error_last();
    const std::string message = error == nullptr ? "unknown error" : printable(error->message);
    if (error != nullptr && (error->klass == GIT_ERROR_OBJECT || error->klass == GIT_ERROR_INVALID))
        throw Error("the repository has a malformed object: {}", message);
    throw TemporaryError("cannot read the repository: {}", message);
}

template <class T>
using Handle = std::unique_ptr<T, void (*)(T*)>;

template <class T, class Make, class... Arguments>
Handle<T> make_handle(void (*release)(T*), Make make, Arguments... arguments) {
    T* made = nullptr;
    succeeds(make(&made, arguments...));
    return {made, release};
}

/// In the committer's zone, or in UTC if that is no real one.
std::string iso_time_of(const CommitText& commit) {
    const bool is_west = commit.zone.starts_with('-');
    auto zone = is_west || commit.zone.starts_with('+') ? parse_count(commit.zone.substr(1)).value_or(0) : 0;
    if (zone / 100 > 14 || zone % 100 > 59) zone = 0;
    const auto offset = static_cast<Timestamp>((zone / 100 * 3600) + (zone % 100 * 60));
    const auto seconds = static_cast<Timestamp>(std::min(commit.time, std::uint64_t{1} << 37U));
    const std::string local = format_timestamp((is_west ? seconds - offset : seconds + offset) * 1000);
    return fmt::format("{}{}{:02}:{:02}", local.substr(0, local.find('.')), is_west && zone > 0 ? '-' : '+', zone / 100,
                       zone % 100);
}

class Libgit2Reader : public ObjectReader {
public:
    explicit Libgit2Reader(const Path& repository)
        : folder_(repository), odb_(make_handle(api_.odb_free, api_.odb_open, (repository / "objects").c_str())) {}

    std::optional<std::string> read(const std::string& id, std::size_t limit) override {
        // libgit2 holds a whole object in memory, while `git` streams it and can be stopped at the limit.
        constexpr std::size_t largest_loaded = std::size_t{16} << 20;
        const git_oid oid = oid_of(id);
        std::size_t size = 0;
        git_object_t type = GIT_OBJECT_INVALID;
        if (!succeeds(api_.odb_read_header(&size, &type, odb_.get(), &oid), GIT_ENOTFOUND)) return std::nullopt;
        if (size > largest_loaded) return make_command_reader(folder_)->read(id, limit);
        return load(id, limit);
    }

    Strings peel(const Strings& ids) override {
        Strings commits;
        commits.reserve(ids.size());
        for (const auto& id : ids) commits.push_back(peel_one(id));
        return commits;
    }

    std::vector<Commit> log(const std::string& last, const Strings& hidden, std::size_t most) override {
        if (most == 1 && hidden.empty()) return {describe(last)};  // a sorted walk reads all history first
        std::vector<Commit> commits;
        for (const auto& id : list_history(source_, last, hidden, most)) commits.push_back(describe(id));
        std::ranges::reverse(commits);
        return commits;
    }

    std::optional<std::string> merge_base(const std::string& a, const std::string& b) override {
        return find_merge_base(source_, a, b);
    }

private:
    static constexpr std::size_t id_digits = 40;

    git_oid oid_of(std::string_view id) const {
        git_oid oid{};
        succeeds(api_.oid_fromstrn(&oid, id.data(), id.size()));
        return oid;
    }

    std::string peel_one(const std::string& id) {
        if (id.size() > id_digits) return {};
        git_oid oid = oid_of(id);
        if (id.size() < id_digits) {
            const git_oid prefix = oid;
            const int code = api_.odb_exists_prefix(&oid, odb_.get(), &prefix, id.size());
            // Among objects with one prefix, `git` prefers the commit.
            if (code == GIT_EAMBIGUOUS) return make_command_reader(folder_)->peel({id}).at(0);
            if (!succeeds(code, GIT_ENOTFOUND)) return {};
        }
        std::size_t size = 0;
        git_object_t type = GIT_OBJECT_INVALID;
        while (succeeds(api_.odb_read_header(&size, &type, odb_.get(), &oid), GIT_ENOTFOUND)) {
            if (type == GIT_OBJECT_COMMIT) return api_.oid_tostr_s(&oid);
            if (type != GIT_OBJECT_TAG) break;
            constexpr std::string_view key = "object ";
            oid = oid_of(read_existing(api_.oid_tostr_s(&oid), key.size() + id_digits).substr(key.size()));
        }
        return {};
    }

    std::string load(const std::string& id, std::size_t limit = std::string::npos) const {
        const git_oid oid = oid_of(id);
        const auto object = make_handle(api_.odb_object_free, api_.odb_read, odb_.get(), &oid);
        return {static_cast<const char*>(api_.odb_object_data(object.get())),
                std::min(api_.odb_object_size(object.get()), limit)};
    }

    Commit describe(const std::string& id) const {
        const std::string text = load(id);
        const CommitText commit(text);
        const std::size_t email = commit.author.find('<') + 1;
        // Only `git` converts other encodings to UTF-8, and knows what it makes of a person with no address.
        if (commit.has_encoding || email == 0 || !commit.author.contains('>') || !commit.committer.contains('>'))
            return make_command_reader(folder_)->log(id, {}, 1).at(0);
        return {id,
                commit.parents.empty() ? "" : std::string(commit.parents.front()),
                std::string(trim(commit.author.substr(0, email - 1))),
                std::string(commit.author.substr(email, commit.author.find('>', email) - email)),
                iso_time_of(commit),
                std::string(trim(commit.message))};
    }

    const Libgit2& api_ = libgit2();
    Path folder_;
    Handle<git_odb> odb_;
    CommitSource source_ = [this](const std::string& id) { return load(id); };
};

}  // namespace

void load_libgit2() {
    libgit2();
}

std::unique_ptr<ObjectReader> make_libgit2_reader(const Path& repository) {
    return std::make_unique<Libgit2Reader>(repository);
}

}  // namespace ciorch::git
