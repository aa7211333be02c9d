#include "support/storage.hpp"

#include "ciorch/os/platform.hpp"
#include "ciorch/server/leadership.hpp"

namespace ciorch::test {
namespace {

std::string output_of_program(const Strings& argv) {
    const os::Captured done = os::capture({argv, os::environment_variables()});
    if (!done.status.ok()) throw Error("{} has failed: {}", argv.front(), done.errors);
    return std::string(trim(done.output));
}

std::string prefix_of(const store::StorageSettings& settings) {
    return settings.bucket.url.substr(settings.bucket.url.rfind('/') + 1);
}

std::string call_s3(const store::StorageSettings& settings, const std::string& target, const Strings& options) {
    Strings argv{"curl",
                 "--silent",
                 "--noproxy",
                 "*",
                 "--user",
                 "ciorch:open-sesame",
                 "--aws-sigv4",
                 "aws:amz:us-east-1:s3",
                 "--header",
                 "x-amz-content-sha256: UNSIGNED-PAYLOAD",
                 settings.bucket.endpoint + "/ciorch" + target};
    append(argv, options);
    return output_of_program(argv);
}

}  // namespace

Backend usual_backend() {
    const std::string name = os::environment_variable("CIORCH_TEST_STORAGE");
    if (name == "postgres") return Backend::postgres;
    if (name == "bucket") return Backend::bucket;
    return name.empty() ? Backend::files : Backend::both;
}

bool has_storage_servers() {
    return has_back_end(!os::environment_variable("CIORCH_TEST_POSTGRES").empty(), "PostgreSQL and MinIO");
}

store::StorageSettings new_storage_settings(Backend backend) {
    const std::string name = "t" + os::random_hex(6);
    store::StorageSettings settings;
    if (backend == Backend::postgres || backend == Backend::both) {
        settings.database = os::environment_variable("CIORCH_TEST_POSTGRES") + "?options=-csearch_path%3D" + name;
        psql(settings, "CREATE SCHEMA " + name);
    }
    if (backend == Backend::bucket || backend == Backend::both) {
        settings.bucket = {.url = "s3://ciorch/" + name,
                           .endpoint = os::environment_variable("CIORCH_TEST_S3"),
                           .region = "us-east-1"};
        os::set_environment_variable("AWS_ACCESS_KEY_ID", "ciorch");
        os::set_environment_variable("AWS_SECRET_ACCESS_KEY", "open-sesame");
    }
    return settings;
}

std::string config_of(const store::StorageSettings& settings) {
    std::string lines = settings.database.empty() ? "" : fmt::format("database: '{}'\n", settings.database);
    if (!settings.has_bucket()) return lines;
    return lines + fmt::format("bucket: {{url: '{}', endpoint: '{}', public-endpoint: '{}', direct: {}}}\n",
                               settings.bucket.url, settings.bucket.endpoint, settings.bucket.public_endpoint,
                               settings.bucket.is_direct);
}

store::Storage new_storage(const Project& project, Backend backend) {
    return server::open_storage_alone({project.state(), project.state()}, new_storage_settings(backend));
}

std::string psql(const store::StorageSettings& settings, const std::string& statement) {
    return output_of_program(
        {"psql", "--no-psqlrc", "--tuples-only", "--no-align", "--command", statement, settings.database});
}

std::string ask_bucket(const store::StorageSettings& settings, const std::string& target, const Strings& options) {
    return call_s3(settings, fmt::format("/{}/{}", prefix_of(settings), target), options);
}

Strings objects_in(const store::StorageSettings& settings) {
    const std::string start = fmt::format("Key>{}/", prefix_of(settings));
    Strings names;
    for (const std::string& element : split(call_s3(settings, "?prefix=" + prefix_of(settings), {}), '<')) {
        if (element.starts_with(start) && !element.contains("ciorch-")) names.push_back(element.substr(start.size()));
    }
    return names;
}

}  // namespace ciorch::test
