#include <algorithm>
#include <cmath>
#include <optional>

#include "ciorch/base/encoding.hpp"

#include "functions.hpp"
#include "syntax.hpp"

namespace ciorch::expr {
namespace {

// GitHub's limits.
constexpr std::size_t longest_expression = 21'000;
constexpr int deepest_expression = 50;
/// Parentheses add no depth to the tree, so the parser's own recursion needs a bound too.
constexpr int deepest_recursion = 500;

bool is_name(std::string_view word) {
    return !word.empty() && word.substr(0, 1).find_first_of("0123456789-") != 0 && is_alphanumeric(word, "_-");
}

std::optional<Value> keyword(std::string_view word) {
    if (word == "null") return Value();
    if (word == "true" || word == "false") return Value(word == "true");
    if (word == "NaN" || word == "Infinity") return Value(parse_number(word));
    return std::nullopt;
}

void check_argument_count(const Function& function, std::size_t given) {
    if (given < function.fewest_arguments) {
        throw Error("{}() takes at least {} arguments, not {}", function.name, function.fewest_arguments, given);
    }
    if (given > function.most_arguments) {
        throw Error("{}() takes at most {} arguments, not {}", function.name, function.most_arguments, given);
    }
    if (function.name == "case" && given % 2 == 0) {
        throw Error("case() takes pairs of a condition and a value, and then a default");
    }
}

void attach(Node& parent, Node operand) {
    parent.depth = std::max(parent.depth, operand.depth + 1);
    if (parent.depth > deepest_expression) throw Error("nested deeper than the limit of {} levels", deepest_expression);
    parent.operands.push_back(std::move(operand));
}

template <class... Operands>
Node make_node(Node::Kind kind, Operands... operands) {
    Node node{kind};
    (attach(node, std::move(operands)), ...);
    return node;
}

class Parser {
public:
    explicit Parser(std::string_view text) : rest_(trim(text)) {}

    Node parse() {
        if (rest_.empty()) throw Error("the expression is empty");
        Node root = parse_or();
        if (!rest_.empty()) unexpected("an operator");
        return root;
    }

private:
    using Kind = Node::Kind;

    void advance(std::size_t count) { rest_ = trim(rest_.substr(count)); }

    bool accept(std::string_view symbol) {
        if (!rest_.starts_with(symbol)) return false;
        advance(symbol.size());
        return true;
    }

    void expect(std::string_view symbol) {
        if (!accept(symbol)) unexpected(fmt::format("'{}'", symbol));
    }

    /// A dot ends a name but not a number.
    std::string_view word(bool numeric) const {
        constexpr std::string_view boundaries = ".()[],!<>=&| \t\r\n";
        return rest_.substr(0, rest_.find_first_of(boundaries.substr(numeric ? 1 : 0)));
    }

    [[noreturn]] void unexpected(std::string_view wanted) const {
        if (rest_.empty()) throw Error("expected {} at the end", wanted);
        std::string_view hint;
        if (rest_[0] == '"') hint = "; strings take single quotes";
        if (rest_[0] == '=') hint = "; to compare, write '=='";
        if (rest_.starts_with("${{")) hint = "; '${{' cannot be nested";
        throw Error("expected {}, found '{}'{}", wanted, word(true).empty() ? rest_.substr(0, 1) : word(true), hint);
    }

    /// A run of one operator is one node, so that its length adds no depth.
    Node parse_run(Kind kind, std::string_view symbol, Node (Parser::*parse_part)()) {
        Node operand = (this->*parse_part)();
        if (!rest_.starts_with(symbol)) return operand;
        Node run{kind};
        while (true) {
            if (operand.kind == kind) {
                for (Node& inner : operand.operands) attach(run, std::move(inner));
            } else {
                attach(run, std::move(operand));
            }
            if (!accept(symbol)) return run;
            operand = (this->*parse_part)();
        }
    }

    Node parse_or() { return parse_run(Kind::any, "||", &Parser::parse_and); }
    Node parse_and() { return parse_run(Kind::all, "&&", &Parser::parse_equality); }

    Node parse_comparisons(std::initializer_list<std::pair<std::string_view, Kind>> operators,
                           Node (Parser::*parse_part)()) {
        Node left = (this->*parse_part)();
        while (true) {
            const auto* found = std::ranges::find_if(operators, [&](const auto& entry) { return accept(entry.first); });
            if (found == operators.end()) return left;
            left = make_node(found->second, std::move(left), (this->*parse_part)());
        }
    }

    Node parse_equality() {
        return parse_comparisons({{"==", Kind::equal}, {"!=", Kind::not_equal}}, &Parser::parse_ordering);
    }

    Node parse_ordering() {
        return parse_comparisons(
            {{"<=", Kind::less_or_equal}, {">=", Kind::greater_or_equal}, {"<", Kind::less}, {">", Kind::greater}},
            &Parser::parse_unary);
    }

    Node parse_unary() {
        if (++recursion_ > deepest_recursion)
            throw Error("nested deeper than the limit of {} levels", deepest_expression);
        Node node = accept("!") ? make_node(Kind::negation, parse_unary()) : parse_operand();
        --recursion_;
        return node;
    }

    Node parse_operand() {
        if (accept("(")) {
            Node inner = parse_or();
            expect(")");
            return parse_accesses(std::move(inner));
        }
        if (rest_.starts_with('\'')) return parse_string();
        if (rest_.find_first_of("0123456789+-.") == 0) return parse_numeral();
        const std::string_view name = parse_name("a value");
        if (auto literal = keyword(name)) return {Kind::literal, std::move(*literal)};
        return parse_accesses(accept("(") ? parse_call(name) : Node{Kind::context, name});
    }

    Node parse_string() {
        std::size_t end = rest_.find('\'', 1);
        while (end != std::string_view::npos && rest_.substr(end).starts_with("''")) end = rest_.find('\'', end + 2);
        if (end == std::string_view::npos) throw Error("a string is not closed");
        Node node{Kind::literal, replace_all(rest_.substr(1, end - 1), "''", "'")};
        advance(end + 1);
        return node;
    }

    Node parse_numeral() {
        const double number = parse_number(word(true));
        if (std::isnan(number)) unexpected("a value");
        advance(word(true).size());
        return {Kind::literal, number};
    }

    Node parse_call(std::string_view name) {
        Node call{Kind::call, {}, &function_named(name)};
        if (!accept(")")) {
            attach(call, parse_or());
            while (accept(",")) attach(call, parse_or());
            expect(")");
        }
        check_argument_count(*call.function, call.operands.size());
        return call;
    }

    Node parse_accesses(Node node) {
        while (rest_.starts_with('.') || rest_.starts_with('[')) {
            const bool dotted = rest_[0] == '.';
            advance(1);
            if (accept("*")) {
                node = make_node(Kind::wildcard, std::move(node));
            } else {
                node = make_node(Kind::index, std::move(node),
                                 dotted ? Node{Kind::literal, parse_name("a property name")} : parse_or());
            }
            if (!dotted) expect("]");
        }
        return node;
    }

    std::string_view parse_name(std::string_view wanted) {
        const std::string_view name = word(false);
        if (!is_name(name)) unexpected(wanted);
        advance(name.size());
        return name;
    }

    std::string_view rest_;
    int recursion_ = 0;
};

}  // namespace

Result<Expression> Expression::parse(std::string_view text) {
    if (count_characters(text) > longest_expression)
        return failed("longer than the limit of {} characters", longest_expression);
    try {
        return Expression(std::make_shared<const Node>(Parser(text).parse()));
    } catch (const Error& error) {
        return failed("{}", error.what());
    }
}

}  // namespace ciorch::expr
