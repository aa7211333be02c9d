#pragma once

// Statements and values in the form in which libpq takes and gives them.

#include "../sql/connection.hpp"
#include "libpq.hpp"

namespace ciorch::store {

/// With `$N` for each `?` and `?N`. No statement has a `?` for anything else.
std::string with_numbered_arguments(std::string_view sql);

/// It refers to the bytes of the arguments.
struct PostgresArguments {
    explicit PostgresArguments(std::span<const Argument> arguments);

    std::vector<Oid> types;
    std::vector<const char*> values;
    std::vector<int> sizes;
    std::vector<int> formats;

private:
    Strings texts_;
};

/// As Connection::query() returns them.
Strings values_of(const PGresult* answer);

}  // namespace ciorch::store
