#include "ciorch/store/leader_lease.hpp"

#include "../sql/connection.hpp"

namespace ciorch::store {
namespace {

[[noreturn]] void refuse_postgres() {
    throw Error("a PostgreSQL database needs Linux, as the server does");
}

}  // namespace

std::unique_ptr<Connection> connect_to_postgres(const std::string& /*url*/) {
    refuse_postgres();
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): Linux keeps them
std::shared_ptr<LeaderLease> make_lease(const std::string& /*url*/, LeaderLease::Options /*options*/) {
    refuse_postgres();
}

void load_libpq() {
    refuse_postgres();
}

std::string describe_database(const std::string& /*url*/) {
    refuse_postgres();
}

}  // namespace ciorch::store
