#include "credentials.hpp"

#include "ciorch/base/encoding.hpp"
#include "ciorch/base/json.hpp"
#include "ciorch/net/address.hpp"
#include "ciorch/net/signed_transfer.hpp"
#include "ciorch/os/event_loop.hpp"
#include "ciorch/os/platform.hpp"

#include "xml_answer.hpp"

namespace ciorch::net {
namespace {

std::string variable_or(const char* name, const std::string& fallback) {
    const std::string value = os::environment_variable(name);
    return value.empty() ? fallback : value;
}

std::string text_of(const Path& file) {
    return std::string(trim(decode_text_file(value_or_throw(os::read_file(file)))));
}

std::string ask(const std::string& url, const Call& call) {
    const Answer answer = Client({.base_url = url, .timeout = std::chrono::seconds(5)}).send(call);
    if (!answer.ok()) throw Error("{}: {}", url, answer.error_message());
    return answer.body;
}

Credentials from_json(const std::string& text) {
    const Json found = value_or_throw(json::parse(text));
    return {json::text(found, "AccessKeyId"), json::text(found, "SecretAccessKey"), json::text(found, "Token")};
}

Credentials from_profile(const Path& file) {
    const std::string profile = variable_or("AWS_PROFILE", "default");
    StringMap keys;
    bool is_inside = false;
    for (const std::string_view line : nonblank_lines(text_of(file))) {
        const std::size_t equals = line.find('=');
        if (line.starts_with('[')) {
            is_inside = trim(line.substr(1, line.find(']') - 1)) == profile;
        } else if (is_inside && equals != std::string_view::npos) {
            keys[fold_case(trim(line.substr(0, equals)))] = trim(line.substr(equals + 1));
        }
    }
    if (!keys.contains("AWS_ACCESS_KEY_ID") || !keys.contains("AWS_SECRET_ACCESS_KEY"))
        throw Error("{} has no aws_access_key_id and aws_secret_access_key under [{}]", file.string(), profile);
    return {keys["AWS_ACCESS_KEY_ID"], keys["AWS_SECRET_ACCESS_KEY"], keys["AWS_SESSION_TOKEN"]};
}

Credentials from_web_identity(const Path& token_file, const std::string& region) {
    const std::string answer =
        ask(variable_or("AWS_ENDPOINT_URL_STS", fmt::format("https://sts.{}.amazonaws.com", region)),
            {.method = "POST",
             .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
             .body = encode_query({{"Action", "AssumeRoleWithWebIdentity"},
                                   {"Version", "2011-06-15"},
                                   {"RoleArn", os::environment_variable("AWS_ROLE_ARN")},
                                   {"RoleSessionName", variable_or("AWS_ROLE_SESSION_NAME", "ciorch")},
                                   {"WebIdentityToken", text_of(token_file)}})});
    return {xml_text(answer, "AccessKeyId"), xml_text(answer, "SecretAccessKey"), xml_text(answer, "SessionToken")};
}

Credentials from_container(const std::string& url) {
    const std::string file = os::environment_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    const std::string token =
        file.empty() ? os::environment_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN") : text_of(file);
    return from_json(ask(url, {.headers = token.empty() ? StringMap() : StringMap{{"Authorization", token}}}));
}

Credentials from_instance_role() {
    const std::string service = variable_or("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://169.254.169.254");
    const Call session{"PUT", "/latest/api/token", {{"X-aws-ec2-metadata-token-ttl-seconds", "60"}}};
    Call call{
        "GET", "/latest/meta-data/iam/security-credentials/", {{"X-aws-ec2-metadata-token", ask(service, session)}}};
    call.target += percent_encode(trim(ask(service, call)));
    return from_json(ask(service, call));
}

Credentials find_credentials(const BucketSettings& settings) {
    if (!settings.credentials_file.empty()) return from_profile(settings.credentials_file);
    if (settings.uses_instance_role) return from_instance_role();
    if (std::string id = os::environment_variable("AWS_ACCESS_KEY_ID"); !id.empty())
        return {std::move(id), os::environment_variable("AWS_SECRET_ACCESS_KEY"),
                os::environment_variable("AWS_SESSION_TOKEN")};
    if (const Path file = os::environment_variable("AWS_WEB_IDENTITY_TOKEN_FILE"); !file.empty())
        return from_web_identity(file, settings.region);
    if (const Path file = variable_or("AWS_SHARED_CREDENTIALS_FILE", os::home_folder() / ".aws/credentials");
        os::exists(file))
        return from_profile(file);
    if (const std::string path = os::environment_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"); !path.empty())
        return from_container("http://169.254.170.2" + path);
    if (const std::string url = os::environment_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI"); !url.empty())
        return from_container(url);
    throw Error("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or bucket.credentials-file or bucket.instance-role");
}

}  // namespace

Credentials CredentialSource::current() {
    const std::scoped_lock lock(mutex_);
    if (known_ && os::monotonic_now() - found_at_ < std::chrono::minutes(1)) return *known_;
    try {
        Credentials found = find_credentials(settings_);
        if (found.key_id.empty() || found.secret.empty()) throw Error("the key's id or its secret is empty");
        found_at_ = os::monotonic_now();
        return known_.emplace(std::move(found));
    } catch (const Error& error) {
        throw BucketError("there are no credentials for the bucket: {}", error.what());
    }
}

}  // namespace ciorch::net
