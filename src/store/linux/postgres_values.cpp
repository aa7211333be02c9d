#include "postgres_values.hpp"

#include <algorithm>

#include "ciorch/base/encoding.hpp"
#include "ciorch/base/overloaded.hpp"

namespace ciorch::store {
namespace {

// From pg_type.
constexpr Oid unknown_type = 0;
constexpr Oid boolean_type = 16;
constexpr Oid bytes_type = 17;
constexpr Oid integer_type = 20;
constexpr Oid text_type = 25;

/// PostgreSQL's text takes no NUL, and only UTF-8. Any other byte is stored as this and two hexadecimal digits, and so
/// is this one itself. JSON never has it.
constexpr char escape = '\x01';

std::string escaped(std::string_view text) {
    std::string result;
    while (!text.empty()) {
        const auto* const end = std::ranges::find_if(text, [](unsigned char c) { return c <= escape || c > '\x7f'; });
        result.append(text.begin(), end);
        text = {end, text.end()};
        if (text.empty()) break;
        const Utf8Character next = first_character(text);
        const bool is_plain = next.valid && next.size > 1;
        result += is_plain ? std::string(text.substr(0, next.size))
                           : fmt::format("{}{:02x}", escape, static_cast<unsigned char>(text.front()));
        text.remove_prefix(is_plain ? next.size : 1);
    }
    return result;
}

std::string unescaped(std::string_view text) {
    std::string result;
    for (auto at = text.find(escape); at != std::string_view::npos && at + 2 < text.size(); at = text.find(escape)) {
        result.append(text.substr(0, at)) +=
            static_cast<char>(std::stoi(std::string(text.substr(at + 1, 2)), nullptr, 16));
        text.remove_prefix(at + 3);
    }
    return result.append(text);
}

std::string value_from(Oid type, const char* text) {
    if (type == boolean_type && *text != '\0') return *text == 't' ? "1" : "0";
    if (type != bytes_type) return unescaped(text);
    const Libpq& pq = Libpq::get();
    std::size_t size = 0;
    const std::unique_ptr<void, void (*)(void*)> bytes(
        pq.unescapeBytea(reinterpret_cast<const unsigned char*>(text), &size), pq.freemem);
    if (!bytes) throw std::bad_alloc();
    return {static_cast<const char*>(bytes.get()), size};
}

}  // namespace

std::string with_numbered_arguments(std::string_view sql) {
    std::string result;
    int count = 0;
    for (auto at = sql.find('?'); at != std::string_view::npos; at = sql.find('?')) {
        result.append(sql.substr(0, at)) += '$';
        sql.remove_prefix(at + 1);
        if (sql.find_first_of("123456789") != 0) result += std::to_string(++count);
    }
    return result.append(sql);
}

PostgresArguments::PostgresArguments(std::span<const Argument> arguments) {
    texts_.reserve(arguments.size());  // so that none moves
    const auto add = [&](Oid type, std::string_view value) {
        types.push_back(type);
        values.push_back(value.empty() ? "" : value.data());
        sizes.push_back(static_cast<int>(value.size()));
        formats.push_back(type == bytes_type ? 1 : 0);
    };
    for (const Argument& argument : arguments) {
        std::visit(
            Overloaded{[&](std::int64_t number) { add(integer_type, texts_.emplace_back(std::to_string(number))); },
                       [&](bool truth) { add(boolean_type, truth ? "t" : "f"); },
                       [&](std::string_view text) { add(text_type, texts_.emplace_back(escaped(text))); },
                       [&](Bytes bytes) { add(bytes_type, bytes.content); },
                       [&](Literal literal) { add(unknown_type, texts_.emplace_back(escaped(literal.text))); }},
            argument);
    }
}

Strings values_of(const PGresult* answer) {
    const Libpq& pq = Libpq::get();
    Strings values;
    for (int row = 0; row < pq.ntuples(answer); ++row) {
        for (int column = 0; column < pq.nfields(answer); ++column)
            values.push_back(value_from(pq.ftype(answer, column), pq.getvalue(answer, row, column)));
    }
    return values;
}

}  // namespace ciorch::store
