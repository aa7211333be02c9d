// Only a repository's object folder is opened, so libgit2 reads no configuration and checks no owner. It is opened anew
// for each reader, so an idle repository holds no memory or descriptor, and threads share no handle.

#include <algorithm>
#include <cstdlib>

#include <git2.h>

#include "ciorch/git/repository.hpp"
#include "ciorch/os/shared_library.hpp"

#include "object_reader.hpp"

namespace ciorch::git {
namespace {

constexpr const char* libgit2_name = "libgit2.so." LIBGIT2_SOVERSION;

/// The functions that are used, without their prefix. Linking the library would slow every start of ciorch.
struct Libgit2 {
    os::SharedLibrary library{libgit2_name};
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member of that name
#define CIORCH_LOAD(name) decltype(git_##name)* name = library.find<decltype(git_##name)>("git_" #name)
    CIORCH_LOAD(commit_free);
    CIORCH_LOAD(commit_lookup);
    CIORCH_LOAD(commit_message_raw);
    CIORCH_LOAD(commit_parent_id);
    CIORCH_LOAD(commit_raw_header);
    CIORCH_LOAD(commit_time);
    CIORCH_LOAD(commit_time_offset);
    CIORCH_LOAD(error_last);
    CIORCH_LOAD(libgit2_init);
    CIORCH_LOAD(merge_base);
    CIORCH_LOAD(odb_exists_prefix);
    CIORCH_LOAD(odb_free);
    CIORCH_LOAD(odb_object_data);
    CIORCH_LOAD(odb_object_free);
    CIORCH_LOAD(odb_open);
    CIORCH_LOAD(odb_read);
    CIORCH_LOAD(odb_read_header);
    CIORCH_LOAD(oid_fromstrn);
    CIORCH_LOAD(oid_tostr_s);
    CIORCH_LOAD(repository_free);
    CIORCH_LOAD(repository_wrap_odb);
    CIORCH_LOAD(revwalk_free);
    CIORCH_LOAD(revwalk_hide);
    CIORCH_LOAD(revwalk_new);
    CIORCH_LOAD(revwalk_next);
    CIORCH_LOAD(revwalk_push);
    CIORCH_LOAD(revwalk_sorting);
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

/// libgit2 refuses some commits that `git` accepts, such as one whose committer has no address.
class MalformedObject : public Error {
public:
    using Error::Error;
};

/// Throws for a failure, but returns false for the code that is `expected`.
bool succeeds(int code, int expected = GIT_OK) {
    if (code >= 0 || code == expected) return code >= 0;
    const git_error* error = libgit2().error_last();
    const std::string message = error == nullptr ? "unknown error" : printable(error->message);
    if (error != nullptr && (error->klass == GIT_ERROR_OBJECT || error->klass == GIT_ERROR_INVALID))
        throw MalformedObject("the repository has a malformed object: {}", message);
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

class Libgit2Reader : public ObjectReader {
public:
    explicit Libgit2Reader(const Path& repository)
        : folder_(repository),
          odb_(make_handle(api_.odb_free, api_.odb_open, (repository / "objects").c_str())),
          repository_(make_handle(api_.repository_free, api_.repository_wrap_odb, odb_.get())) {}

    std::optional<std::string> read(const std::string& id, std::size_t limit) override {
        // libgit2 holds a whole object in memory, while `git` streams it and can be stopped at the limit.
        constexpr std::size_t largest_loaded = std::size_t{16} << 20;
        const git_oid oid = oid_of(id);
        std::size_t size = 0;
        git_object_t type = GIT_OBJECT_INVALID;
        if (!succeeds(api_.odb_read_header(&size, &type, odb_.get(), &oid), GIT_ENOTFOUND)) return std::nullopt;
        if (size > largest_loaded) return make_command_reader(folder_)->read(id, limit);
        const auto object = make_handle(api_.odb_object_free, api_.odb_read, odb_.get(), &oid);
        return std::string(static_cast<const char*>(api_.odb_object_data(object.get())), std::min(size, limit));
    }

    Strings peel(const Strings& ids) override {
        Strings commits;
        commits.reserve(ids.size());
        for (const auto& id : ids) commits.push_back(peel_one(id));
        return commits;
    }

    std::vector<Commit> log(const std::string& last, const Strings& hidden, std::size_t most) override try {
        git_oid oid = oid_of(last);
        if (most == 1 && hidden.empty()) return {describe(oid)};  // a sorted walk reads all history first
        const auto walk = make_handle(api_.revwalk_free, api_.revwalk_new, repository_.get());
        succeeds(api_.revwalk_sorting(walk.get(), GIT_SORT_TOPOLOGICAL | GIT_SORT_TIME));
        succeeds(api_.revwalk_push(walk.get(), &oid));
        for (const auto& commit : hidden) {
            oid = oid_of(commit);
            succeeds(api_.revwalk_hide(walk.get(), &oid));
        }
        std::vector<Commit> commits;
        while (commits.size() < most && succeeds(api_.revwalk_next(&oid, walk.get()), GIT_ITEROVER))
            commits.push_back(describe(oid));
        std::ranges::reverse(commits);
        return commits;
    } catch (const MalformedObject&) {
        return make_command_reader(folder_)->log(last, hidden, most);
    }

    std::optional<std::string> merge_base(const std::string& a, const std::string& b) override try {
        const git_oid first = oid_of(a);
        const git_oid second = oid_of(b);
        git_oid base{};
        if (!succeeds(api_.merge_base(&base, repository_.get(), &first, &second), GIT_ENOTFOUND)) return std::nullopt;
        return api_.oid_tostr_s(&base);
    } catch (const MalformedObject&) {
        return make_command_reader(folder_)->merge_base(a, b);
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

    Commit describe(const git_oid& oid) const {
        const std::string id = api_.oid_tostr_s(&oid);
        const auto commit = make_handle(api_.commit_free, api_.commit_lookup, repository_.get(), &oid);
        const std::string_view header = api_.commit_raw_header(commit.get());
        // Only `git` converts other encodings to UTF-8.
        if (header.contains("\nencoding ")) return make_command_reader(folder_)->log(id, {}, 1).at(0);

        // From the header, since libgit2 strips punctuation from the ends of a name, as in "Ann Lee Jr.".
        constexpr std::string_view key = "\nauthor ";
        const std::string_view author = header.substr(header.find(key) + key.size());
        const std::size_t email = author.find('<') + 1;
        const int offset = api_.commit_time_offset(commit.get());
        const Timestamp seconds = std::clamp<Timestamp>(api_.commit_time(commit.get()), 0, Timestamp{1} << 37);
        const std::string local_time = format_timestamp((seconds + (Timestamp{offset} * 60)) * 1000);
        const git_oid* parent = api_.commit_parent_id(commit.get(), 0);
        return {id,
                parent == nullptr ? "" : api_.oid_tostr_s(parent),
                std::string(trim(author.substr(0, email - 1))),
                std::string(author.substr(email, author.find('>', email) - email)),
                fmt::format("{}{}{:02}:{:02}", local_time.substr(0, local_time.find('.')), offset < 0 ? '-' : '+',
                            std::abs(offset) / 60, std::abs(offset) % 60),
                std::string(trim(api_.commit_message_raw(commit.get())))};
    }

    const Libgit2& api_ = libgit2();
    Path folder_;
    Handle<git_odb> odb_;
    Handle<git_repository> repository_;
};

}  // namespace

void load_libgit2() {
    libgit2();
}

std::unique_ptr<ObjectReader> make_libgit2_reader(const Path& repository) {
    return std::make_unique<Libgit2Reader>(repository);
}

}  // namespace ciorch::git
