#include "shell_commands.hpp"

#include <algorithm>

namespace ciorch::cli {
namespace {

bool is_of_the_shell(const std::string& word) {
    static const Strings names = split(
        ". : [ [[ alias break builtin cd continue declare dirs disown echo eval exit export false getopts hash jobs "
        "kill let local mapfile popd printf pushd pwd read readarray readonly return set shift shopt source test trap "
        "true typeset ulimit umask unalias unset wait",
        ' ');
    return contains(names, word);
}

bool is_assignment(const std::string& word) {
    const auto end = std::ranges::find_if(word, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
    return end != word.begin() && end != word.end() && word.contains('=') && std::string_view("=+[").contains(*end);
}

class ScriptReader {
public:
    explicit ScriptReader(std::string_view script) : rest_(script) {}

    std::vector<ShellCommand> read() {
        while (!rest_.empty()) read_next();
        end_command();
        std::erase_if(commands_, [&](const ShellCommand& each) { return contains(functions_, each.words.front()); });
        return std::move(commands_);
    }

private:
    bool take(std::string_view text) {
        if (!rest_.starts_with(text)) return false;
        rest_.remove_prefix(text.size());
        return true;
    }

    /// Takes `end` too, and does not return it.
    std::string_view take_until(std::string_view end) {
        const std::string_view text = rest_.substr(0, rest_.find(end));
        rest_.remove_prefix(std::min(text.size() + end.size(), rest_.size()));
        return text;
    }

    /// After an opening parenthesis, up to the one that closes it.
    std::string_view take_group() {
        std::size_t size = 0;
        for (std::size_t depth = 1; size < rest_.size(); ++size) {
            if (rest_[size] == '(') ++depth;
            if (rest_[size] == ')' && --depth == 0) break;
        }
        const std::string_view text = rest_.substr(0, size);
        rest_.remove_prefix(std::min(size + 1, rest_.size()));
        return text;
    }

    /// A script whose failure need not end the outer one.
    void read_inner(std::string_view script) {
        constexpr int deepest = 8;
        if (nesting_ == deepest) return;
        ScriptReader inner(script);
        inner.nesting_ = nesting_ + 1;
        for (ShellCommand& command : inner.read()) commands_.push_back({std::move(command.words), true});
    }

    /// Leaves a `$` in the word for the value, which is not known.
    bool read_expansion() {
        if (take("$((")) {
            take_until("))");
        } else if (take("$(")) {
            read_inner(take_group());
        } else if (take("`")) {
            read_inner(take_until("`"));
        } else if (take("${")) {
            take_until("}");
        } else {
            return false;
        }
        word_ += '$';
        return true;
    }

    void read_character() {
        if (rest_.size() > 1) take("\\");
        word_ += rest_.front();
        rest_.remove_prefix(1);
    }

    void read_next() {
        if (take("\\\n") || read_expansion()) return;
        if (take("'")) {
            word_ += take_until("'");
        } else if (take("\"")) {
            while (!rest_.empty() && !take("\"")) {
                if (!read_expansion()) read_character();
            }
        } else if (word_.empty() && rest_.starts_with('#')) {
            rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
        } else if (take(" ") || take("\t") || take("\r")) {
            end_word();
        } else if (!read_redirection() && !read_operator()) {
            read_character();
        }
    }

    bool read_redirection() {
        if (take("<(") || take(">(")) {
            read_inner(take_group());
            word_ += '$';
            return true;
        }
        const bool is_document = !rest_.starts_with("<<<") && (take("<<-") || take("<<"));
        if (!is_document && !take("<<<") && !take("&>") && !take(">&") && !take("<&") && !take(">") && !take("<"))
            return false;
        if (word_.find_first_not_of("0123456789") == std::string::npos) word_.clear();
        end_word();
        next_word_ = is_document ? Use::document_end : Use::file;
        return true;
    }

    bool read_operator() {
        if (take("\n")) {
            end_command();
            for (const std::string& end : std::exchange(document_ends_, {})) {
                while (!rest_.empty() && trim(take_line(rest_)) != end) continue;
            }
        } else if (take(";;")) {
            end_command();
            is_in_pattern_ = true;
        } else if (take("||")) {
            is_optional_ = true;
            end_command();
            is_optional_ = true;
        } else if (take("()")) {
            end_word();
            if (!words_.empty() && !is_assignment(words_.back())) functions_.push_back(words_.back());
            words_.clear();
        } else if (word_.ends_with('=') && take("(")) {
            take_group();
        } else if (take("((")) {
            take_until("))");
        } else if (word_.empty() && take("[[ ")) {
            take_until("]]");
        } else if (take(")")) {
            end_command();
            is_in_pattern_ = false;
        } else if (take("&&") || take(";") || take("|") || take("&") || take("(")) {
            end_command();
        } else {
            return false;
        }
        return true;
    }

    void end_word() {
        if (word_.empty()) return;
        std::string word = std::exchange(word_, {});
        const Use use = std::exchange(next_word_, Use::argument);
        if (use == Use::document_end) document_ends_.push_back(word);
        if (use != Use::argument) return;
        if (word == "esac") is_in_pattern_ = false;
        if (is_in_pattern_ || (words_.empty() && read_keyword(word))) return;
        words_.push_back(std::move(word));
        if (words_.size() == 2 && words_.front() == "function") functions_.push_back(std::exchange(words_, {}).back());
        if (words_.size() > 1 && words_.front() == "case" && words_.back() == "in") {
            words_.clear();
            is_in_pattern_ = true;
        }
    }

    /// True for a word that is no part of the command that follows.
    bool read_keyword(const std::string& word) {
        if (contains({"if", "case", "for", "while", "until", "{"}, word)) ++open_blocks_;
        if (contains({"fi", "esac", "done", "}"}, word) && open_blocks_ > 0) --open_blocks_;
        return is_assignment(word) || contains({"if", "then", "elif", "else", "fi", "esac", "while", "until", "do",
                                                "done", "{", "}", "!", "time", "exec"},
                                               word);
    }

    void end_command() {
        end_word();
        Strings words = std::exchange(words_, {});
        const bool is_optional = std::exchange(is_optional_, false) || open_blocks_ > 0;
        while (!words.empty() && contains({"sudo", "env", "nohup"}, words.front())) {
            commands_.push_back({{words.front()}, is_optional});
            auto next = words.begin() + 1;
            while (next != words.end() && (next->starts_with('-') || is_assignment(*next)))
                next += contains({"-u", "-g", "-C"}, *next) && next + 1 != words.end() ? 2 : 1;
            words.erase(words.begin(), next);
        }
        if (!words.empty() && words.front() != "for" && !is_of_the_shell(words.front()))
            commands_.push_back({std::move(words), is_optional});
    }

    enum class Use : std::uint8_t { argument, file, document_end };

    std::string_view rest_;
    std::string word_;
    Use next_word_ = Use::argument;
    Strings words_;
    bool is_optional_ = false;
    bool is_in_pattern_ = false;
    std::size_t open_blocks_ = 0;
    int nesting_ = 0;
    Strings document_ends_;
    Strings functions_;
    std::vector<ShellCommand> commands_;
};

}  // namespace

std::vector<ShellCommand> list_commands(std::string_view script) {
    return ScriptReader(script).read();
}

}  // namespace ciorch::cli
