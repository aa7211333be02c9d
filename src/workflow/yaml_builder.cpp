#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>
#include <unordered_set>

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include "ciorch/base/encoding.hpp"
#include "ciorch/base/units.hpp"
#include "ciorch/workflow/template.hpp"

#include "yaml.hpp"
#include "yaml_repair.hpp"

namespace ciorch::workflow {
namespace {

constexpr std::size_t deepest_yaml = 100;
constexpr std::size_t most_nodes = 1'000'000;
constexpr std::size_t most_expanded_bytes = std::size_t{32} << 20U;
constexpr auto npos = std::string_view::npos;

/// Ends the parse; YamlDocument::build_tree() catches it.
struct InvalidYaml : std::runtime_error {
    InvalidYaml(std::size_t at, const std::string& message) : std::runtime_error(message), offset(at) {}
    std::size_t offset;
};

[[noreturn]] void refuse_depth(std::size_t offset) {
    throw InvalidYaml(offset, fmt::format("nested deeper than the limit of {} levels", deepest_yaml));
}

[[noreturn]] void refuse_size(std::size_t offset) {
    throw InvalidYaml(offset, fmt::format("more than the limit of {} nodes, with aliases expanded", most_nodes));
}

/// The counts stop yaml-cpp from queueing the tokens of a huge flow collection before its first event. They are loose,
/// since they also count brackets and commas that are only text.
void check_characters(std::string_view text) {
    std::size_t open_brackets = 0;
    std::size_t commas = 0;
    for (std::size_t at = 0; at < text.size();) {
        const char c = text[at];
        if (static_cast<unsigned char>(c) >= 0x80) {
            const Utf8Character next = first_character(text.substr(at));
            if (!next.valid) {
                throw InvalidYaml(at, fmt::format("byte 0x{:02X} is not valid UTF-8; save the file as UTF-8",
                                                  static_cast<unsigned>(next.code)));
            }
            at += next.size;
            continue;
        }
        if (c < ' ' && c != '\n' && c != '\t' && c != '\x1b') {
            throw InvalidYaml(at,
                              fmt::format("control character 0x{:02X} is not allowed in YAML", static_cast<int>(c)));
        }
        if ((c == '[' || c == '{') && ++open_brackets > 100 * deepest_yaml) refuse_depth(at);
        if ((c == ']' || c == '}') && open_brackets > 0) --open_brackets;
        if (c == ',' && open_brackets > 0 && ++commas > most_nodes) refuse_size(at);
        ++at;
    }
}

bool is_null_word(std::string_view word) {
    return word == "~" || word == "null" || word == "Null" || word == "NULL";
}

/// YAML 1.2's core schema.
Kind kind_of_plain(std::string_view word) {
    if (word.empty() || is_null_word(word)) return Kind::null;
    for (const std::string_view boolean : {"true", "True", "TRUE", "false", "False", "FALSE"}) {
        if (word == boolean) return Kind::boolean;
    }
    if (word.find_first_of("0123456789+-.") != 0) return Kind::string;
    const std::string_view unsigned_word = word.substr(word.find_first_of("+-") == 0 ? 1 : 0);
    if (unsigned_word == ".inf" || unsigned_word == ".Inf" || unsigned_word == ".INF") return Kind::number;
    if (word == ".nan" || word == ".NaN" || word == ".NAN") return Kind::number;
    return unsigned_word == "Infinity" || std::isnan(expr::parse_number(word)) ? Kind::string : Kind::number;
}

std::string_view line_around(std::string_view text, std::size_t offset) {
    const std::size_t start = offset == 0 ? 0 : text.rfind('\n', offset - 1) + 1;
    return text.substr(start, text.find('\n', start) - start);
}

class TreeBuilder final : public YAML::EventHandler {
public:
    TreeBuilder(const YamlDocument& document, std::deque<YamlNode>& nodes, Diagnostics& diagnostics)
        : document_(document), text_(document.text()), nodes_(nodes), diagnostics_(diagnostics) {}

    const YamlNode* root() const { return root_; }

    void OnDocumentStart(const YAML::Mark& mark) override {
        if (root_ == nullptr) return;
        const Strings rest = nonblank_lines(text_.substr(offset_of(mark)));
        const auto is_filler = [](const std::string& line) { return line == "---" || line == "..." || line[0] == '#'; };
        if (std::ranges::all_of(rest, is_filler)) return;
        throw InvalidYaml(offset_of(mark), rest[0].starts_with("---")
                                               ? "a second YAML document starts here; a file holds one"
                                               : "this does not belong to what is above it; check the indentation");
    }

    void OnDocumentEnd() override {}

    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        const std::uint32_t offset = offset_of(mark);
        const std::string_view rest = text_.substr(past_properties(offset), 5);
        const std::string_view word = rest.substr(0, rest.find_first_of(" \t\n:,]}"));
        const Open* parent = open_.empty() ? nullptr : &open_.back();
        if (parent != nullptr && parent->key != nullptr) {
            // An empty value is marked at the next token, which may be lines away.
            finish_scalar({Kind::null, parent->key->offset, &document_}, anchor, offset);
            return;
        }
        if (parent != nullptr && parent->flow && !is_null_word(word) && anchor == 0) {
            throw InvalidYaml(offset, "an item is missing before this comma");
        }
        finish_scalar({Kind::null, offset, &document_, std::string(is_null_word(word) ? word : "")}, anchor, offset);
    }

    void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        const auto found = anchors_.find(anchor);
        if (found == anchors_.end()) throw InvalidYaml(offset_of(mark), "an alias cannot stand inside its own anchor");
        const Anchored& target = found->second;
        if (open_.size() + target.depth > deepest_yaml) refuse_depth(offset_of(mark));
        count(offset_of(mark), target.weight);
        attach(target.node, target.depth, offset_of(mark));
    }

    void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  const std::string& value) override {
        const std::uint32_t offset = offset_of(mark);
        check_tag(tag, offset);
        const std::size_t start = past_properties(offset);
        const bool quoted = tag != "?" && text_.substr(start, 1).find_first_of("'\"") == 0;
        const std::size_t end = quoted ? past_closing_quote(start) : start + value.size();
        if (quoted) long_quote_ = text_.substr(start, end - start).contains('\n') ? start : npos;
        if (expects_key() && !open_.back().flow) check_colon(offset, end);

        YamlNode node{Kind::string, offset, &document_, restore_scalar(value)};
        if (tag != "!" && !tag.ends_with(":str")) node.kind = kind_of_plain(node.text);
        if (tag.size() > 1 && tagged_kind(tag) != node.kind) {
            throw InvalidYaml(offset, fmt::format("'{}' does not fit its tag", node.text));
        }
        finish_scalar(std::move(node), anchor, offset);
    }

    void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value style) override {
        open(Kind::array, offset_of(mark), tag, anchor, style);
    }

    void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value style) override {
        open(Kind::object, offset_of(mark), tag, anchor, style);
    }

    void OnSequenceEnd() override { close(); }
    void OnMapEnd() override { close(); }

    /// yaml-cpp's own messages name its parser's state, so the usual causes are recognised in the text.
    InvalidYaml explain(const YAML::Exception& error) const {
        const std::uint32_t offset = offset_of(error.mark);
        const std::string_view line = line_around(text_, offset);
        if (long_quote_ != npos && past_closing_quote(long_quote_) + line.size() >= offset) {
            return {long_quote_, "this quote is not closed on its line, and swallows the lines after it"};
        }
        std::string hint;
        if (line.find('\t') < line.find_first_not_of(" \t")) {
            hint = "; indent with spaces, not tabs";
        } else if (line.contains(": !")) {
            hint = "; a value that starts with '!' needs quotes or ${{ }}";
        } else if (line.contains(": *") || trim(line).starts_with("- *")) {
            hint = "; a value that starts with '*' needs quotes";
        } else if (has_expression(line) && !open_.empty() && open_.back().flow) {
            hint = "; inside [ ] or { }, ${{ }} needs quotes";
        } else if (!open_.empty() && open_.back().flow) {
            return {open_.back().node->offset, "invalid YAML: this bracket is not closed, or a comma is missing in it"};
        } else if (line.find(": ") != line.rfind(": ")) {
            hint = "; a value that holds ': ' needs quotes";
        } else if (error.msg.contains("map") || error.msg.contains("seq")) {
            hint = "; check the indentation, and that the line above has its ':'";
        }
        return {offset, fmt::format("invalid YAML: {}{}", restore_scalar(error.msg), hint)};
    }

private:
    struct Weight {
        std::size_t nodes = 0;
        std::size_t bytes = 0;
    };

    struct Anchored {
        const YamlNode* node = nullptr;
        Weight weight;
        std::size_t depth = 0;
    };

    struct Open {
        YamlNode* node;
        YAML::anchor_t anchor;
        bool flow;
        Weight before;
        std::size_t depth = 1;
        const YamlNode* key = nullptr;
        bool drops_entry = false;
        std::unordered_set<std::string> seen_keys;
    };

    std::uint32_t offset_of(const YAML::Mark& mark) const {
        return static_cast<std::uint32_t>(std::min<std::size_t>(std::max(mark.pos, 0), text_.size()));
    }

    bool expects_key() const {
        return !open_.empty() && open_.back().node->kind == Kind::object && open_.back().key == nullptr;
    }

    /// A mark points at a node's anchor or tag when it has one.
    std::size_t past_properties(std::size_t offset) const {
        while (offset < text_.size() && (text_[offset] == '&' || text_[offset] == '!')) {
            offset = text_.find_first_not_of(" \t\n", text_.find_first_of(" \t\n", offset));
        }
        return std::min(offset, text_.size());
    }

    std::size_t past_closing_quote(std::size_t start) const {
        const char quote = text_[start];
        for (std::size_t at = start + 1; at < text_.size(); ++at) {
            if (quote == '"' ? text_[at] == '\\' : text_.substr(at).starts_with("''")) {
                ++at;
            } else if (text_[at] == quote) {
                return at + 1;
            }
        }
        throw InvalidYaml(start, "this quote is never closed");
    }

    void check_colon(std::size_t key_start, std::size_t key_end) const {
        const auto next = text_.find_first_not_of(" \t", key_end);
        if ((next != npos && text_[next] == ':') || trim(line_around(text_, key_start)).starts_with("? ")) return;
        throw InvalidYaml(key_start, "invalid YAML: expected 'key: value', but this line has no ':'");
    }

    static std::optional<Kind> tagged_kind(std::string_view tag) {
        constexpr std::string_view prefix = "tag:yaml.org,2002:";
        static const std::map<std::string_view, Kind> kinds{
            {"str", Kind::string}, {"bool", Kind::boolean}, {"int", Kind::number}, {"float", Kind::number},
            {"null", Kind::null},  {"seq", Kind::array},    {"map", Kind::object}};
        const auto found = tag.starts_with(prefix) ? kinds.find(tag.substr(prefix.size())) : kinds.end();
        return found == kinds.end() ? std::nullopt : std::optional(found->second);
    }

    void check_tag(const std::string& tag, std::size_t offset) const {
        const bool written = tag.size() > 1 || (tag == "!" && text_.substr(offset).starts_with('!'));
        if (written && !tagged_kind(tag)) {
            throw InvalidYaml(offset, "YAML reads a leading '!' as a tag; put the value in quotes or in ${{ }}");
        }
    }

    void count(std::size_t offset, Weight weight) {
        total_.nodes += weight.nodes;
        total_.bytes += weight.bytes;
        if (total_.nodes > most_nodes) refuse_size(offset);
        if (total_.bytes > most_expanded_bytes) {
            throw InvalidYaml(offset, fmt::format("more than the limit of {} of text, with aliases expanded",
                                                  format_size(most_expanded_bytes)));
        }
    }

    void finish_scalar(YamlNode scalar, YAML::anchor_t anchor, std::size_t offset) {
        const Weight weight{1, scalar.text.size()};
        count(offset, weight);
        const YamlNode* node = &nodes_.emplace_back(std::move(scalar));
        if (anchor != 0) anchors_[anchor] = {node, weight, 0};
        attach(node, 0, offset);
    }

    void open(Kind kind, std::uint32_t offset, const std::string& tag, YAML::anchor_t anchor,
              YAML::EmitterStyle::value style) {
        check_tag(tag, offset);
        if (open_.size() >= deepest_yaml) refuse_depth(offset);
        const bool flow = style == YAML::EmitterStyle::Flow;
        open_.push_back({&nodes_.emplace_back(YamlNode{kind, offset, &document_}), anchor, flow, total_});
        count(offset, {1, 0});
    }

    void close() {
        const Open done = std::move(open_.back());
        open_.pop_back();
        if (done.anchor != 0) {
            const Weight weight{total_.nodes - done.before.nodes, total_.bytes - done.before.bytes};
            anchors_[done.anchor] = {done.node, weight, done.depth};
        }
        attach(done.node, done.depth, done.node->offset);
    }

    void attach(const YamlNode* node, std::size_t depth, std::size_t offset) {
        if (open_.empty()) {
            if (root_ == nullptr) root_ = node;
            return;
        }
        Open& parent = open_.back();
        parent.depth = std::max(parent.depth, depth + 1);
        if (parent.node->kind == Kind::array) {
            parent.node->items.push_back(node);
        } else if (parent.key == nullptr) {
            parent.key = node;
            parent.drops_entry = !accept_key(parent, *node, offset);
        } else {
            if (!parent.drops_entry) parent.node->entries.push_back({parent.key, node});
            parent.key = nullptr;
        }
    }

    bool accept_key(Open& mapping, const YamlNode& key, std::size_t offset) const {
        if (!key.is_scalar()) {
            throw InvalidYaml(offset,
                              "a key must be text; a value that starts with '{' or '[' needs quotes, and an "
                              "expression starts with '${{'");
        }
        if (key.text == "<<") {
            diagnostics_.error(document_.position(offset),
                               "merge keys ('<<') are not supported; an alias can stand for a whole value");
            return false;
        }
        if (is_insert_key(key.text) || mapping.seen_keys.insert(fold_case(key.text)).second) return true;
        diagnostics_.error(document_.position(offset),
                           fmt::format("'{}' is already defined (keys ignore case)", key.text));
        return false;
    }

    const YamlDocument& document_;
    std::string_view text_;
    std::deque<YamlNode>& nodes_;
    Diagnostics& diagnostics_;
    const YamlNode* root_ = nullptr;
    std::vector<Open> open_;
    std::map<YAML::anchor_t, Anchored> anchors_;
    Weight total_;
    /// The start of the latest quoted scalar, if that spans lines.
    std::size_t long_quote_ = npos;
};

}  // namespace

void YamlDocument::build_tree(Diagnostics& diagnostics) {
    TreeBuilder builder(*this, nodes_, diagnostics);
    try {
        check_characters(text_);
        // Without a last line end, yaml-cpp fails on some unclosed quotes before they can be told from other errors.
        std::istringstream input(hide_question_marks(text_) + (text_.ends_with('\n') ? "" : "\n"));
        YAML::Parser parser(input);
        // Some input yields empty documents without end, so the second one is the last to be looked at.
        if (parser.HandleNextDocument(builder)) parser.HandleNextDocument(builder);
        root_ = builder.root() == nullptr ? &nodes_.emplace_back() : builder.root();
    } catch (const InvalidYaml& invalid) {
        diagnostics.error(position(invalid.offset), invalid.what());
    } catch (const YAML::Exception& error) {
        const InvalidYaml invalid = builder.explain(error);
        diagnostics.error(position(invalid.offset), invalid.what());
    }
}

}  // namespace ciorch::workflow
