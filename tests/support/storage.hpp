#pragma once

// PostgreSQL and MinIO, as tests/with-storage starts them.

#include "ciorch/store/storage.hpp"

#include "support/project.hpp"

namespace ciorch::test {

enum class Backend : std::uint8_t { files, postgres, bucket, both };

/// That of CIORCH_TEST_STORAGE, under which ctest runs some files again. The tests that are tagged [sqlite] stay out.
Backend usual_backend();
/// As has_back_end().
bool has_storage_servers();

/// With a new schema and a new prefix. It gives this process the bucket's credentials.
store::StorageSettings new_storage_settings(Backend backend);
/// The same as the lines of a server's configuration.
std::string config_of(const store::StorageSettings& settings);
/// In the project's state, with the lease.
store::Storage new_storage(const Project& project, Backend backend = usual_backend());

/// Returns the trimmed output.
std::string psql(const store::StorageSettings& settings, const std::string& statement);
/// An S3 request below the prefix, with the bucket's credentials. Returns the body of the answer.
std::string ask_bucket(const store::StorageSettings& settings, const std::string& target, const Strings& options = {});
/// The names of its objects, but for the mark.
Strings objects_in(const store::StorageSettings& settings);

}  // namespace ciorch::test
