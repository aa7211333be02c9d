#include "storage_config.hpp"

#include "ciorch/net/address.hpp"
#include "ciorch/os/platform.hpp"

namespace ciorch::cli {
namespace {

std::string first_variable_of(const Strings& names) {
    for (const std::string& name : names) {
        if (std::string value = os::environment_variable(name.c_str()); !value.empty()) return value;
    }
    return {};
}

bool read_switch(ConfigSection& section, const std::string& key, bool usual) {
    const std::string word = fold_case(section.scalar(key).value_or(usual ? "true" : "false"));
    if (word != "TRUE" && word != "FALSE") section.refuse(key, "it must be true or false");
    return word == "TRUE";
}

void read_bucket(ConfigSection& section, net::BucketSettings& bucket) {
    if (section.keys().empty()) return;
    bucket.endpoint = first_variable_of({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
    bucket.region = first_variable_of({"AWS_REGION", "AWS_DEFAULT_REGION"});
    section.read("url", bucket.url);
    if (const auto checked = net::check_bucket_url(bucket.url); !checked) section.refuse("url", checked.error());
    bucket.url = std::string(without_trailing_slashes(bucket.url));
    for (const auto& [key, url] :
         {std::pair{"endpoint", &bucket.endpoint}, {"public-endpoint", &bucket.public_endpoint}}) {
        section.read_url(key, *url);
        if (url->empty()) continue;
        const auto parsed = net::parse_base_url(*url);
        if (!parsed || !parsed->socket_path.empty())
            section.refuse(key, parsed ? "it must start with https:// or http://" : parsed.error());
    }
    section.read("region", bucket.region);
    if (bucket.region.empty()) bucket.region = "us-east-1";
    if (!is_alphanumeric(bucket.region, "-_")) section.refuse("region", "it must be a name such as eu-west-1");
    bucket.ca_file = section.path("ca-file");
    bucket.credentials_file = section.path("credentials-file");
    if (!bucket.credentials_file.empty()) section.private_files().push_back(bucket.credentials_file);
    bucket.uses_instance_role = read_switch(section, "instance-role", false);
    if (bucket.uses_instance_role && !bucket.credentials_file.empty())
        section.refuse("instance-role", "give either it or bucket.credentials-file");
    bucket.is_direct = read_switch(section, "direct", true);
}

}  // namespace

store::StorageSettings read_storage(ConfigSection& top) {
    store::StorageSettings storage;
    top.read("database", storage.database);
    if (std::string given = os::environment_variable("CIORCH_DATABASE"); !given.empty())
        storage.database = std::move(given);
    if (!storage.database.empty()) store::describe_database(storage.database);
    top.read_section("bucket", [&](ConfigSection& section) { read_bucket(section, storage.bucket); });
    if (!storage.is_external()) return storage;
    for (const char* name : {"PGPASSFILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"}) {
        if (const std::string file = os::environment_variable(name); !file.empty()) top.private_files().push_back(file);
    }
    return storage;
}

}  // namespace ciorch::cli
