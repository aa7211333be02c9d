#include <algorithm>
#include <climits>

#include "ciorch/os/captured_process.hpp"

#include "bare.hpp"
#include "commits.hpp"
#include "object_reader.hpp"

namespace ciorch::git {
namespace {

class CommandReader : public ObjectReader {
public:
    explicit CommandReader(const Path& repository) : git_(git_at(repository)) {}

    std::optional<std::string> read(const std::string& id, std::size_t limit) override {
        // Past this, a new process is quicker than reading the rest of an object.
        constexpr std::size_t most_skipped = std::size_t{1} << 20;
        os::CapturedProcess& process =
            batch_ ? *batch_ : batch_.emplace(git_.command({"cat-file", "--batch"}), git_.time_limit());
        const auto await_more = [&] {
            if (!process.wait()) throw TemporaryError("git cat-file failed: {}", failure_message(process.finish()));
        };
        process.write(id + "\n");
        std::string& answer = process.output();
        while (!answer.contains('\n')) await_more();
        const std::size_t begin = answer.find('\n') + 1;
        const Strings fields = split(answer.substr(0, begin - 1), ' ');
        if (fields.size() != 3) {
            answer.clear();
            return std::nullopt;
        }
        const std::size_t size = value_or_throw(parse_count(fields[2]));
        const std::size_t kept = std::min(size, limit);
        const bool gives_up = size - kept > most_skipped;
        while (answer.size() < begin + (gives_up ? kept : size + 1)) await_more();
        std::string bytes = answer.substr(begin, kept);
        answer.clear();
        if (gives_up) batch_.reset();
        return bytes;
    }

    Strings peel(const Strings& ids) override { return peel_to_commits(git_, ids); }

    std::vector<Commit> log(const std::string& last, const Strings& hidden, std::size_t most) override {
        Strings arguments = log_arguments();
        append(arguments,
               {"-z", "--stdin", "--reverse", fmt::format("--max-count={}", std::min<std::size_t>(most, INT_MAX))});
        if (most > 1) arguments.emplace_back("--date-order");  // which reads all history first
        std::string revisions = last + "\n";
        for (const auto& commit : hidden) revisions += "^" + commit + "\n";
        const Strings fields = split(git_.run(arguments, revisions), '\0');
        std::vector<Commit> commits;
        for (std::size_t i = 0; i + commit_fields <= fields.size(); i += commit_fields)
            commits.push_back(to_commit(std::span(fields).subspan(i)));
        return commits;
    }

    std::optional<std::string> merge_base(const std::string& a, const std::string& b) override {
        return git_.ask({"merge-base", a, b});
    }

private:
    Git git_;
    std::optional<os::CapturedProcess> batch_;
};

}  // namespace

std::unique_ptr<ObjectReader> make_command_reader(const Path& repository) {
    return std::make_unique<CommandReader>(repository);
}

}  // namespace ciorch::git
