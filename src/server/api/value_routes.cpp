// Secrets, variables and environments.

#include <algorithm>

#include "ciorch/base/glob.hpp"
#include "ciorch/store/run_json.hpp"

#include "routes.hpp"

namespace ciorch::server {
namespace {

void check_environment_name(const std::string& name) {
    if (name.size() > 255 || name != printable(name))
        throw net::Refusal(400, "an environment's name is at most 255 printable characters");
}

/// As on GitHub, its name is kept in upper case.
NamedValue value_named_by(const Call& call, bool is_secret) {
    NamedValue value{fold_case(call.parameter("key")), call.query("environment"), is_secret};
    const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    if (!std::ranges::all_of(value.name, is_plain) || std::isdigit(static_cast<unsigned char>(value.name.front())) != 0)
        throw net::Refusal(400, "the name '{}' must be letters, digits and '_', and not start with a digit",
                           printable(call.parameter("key")));
    check_environment_name(value.environment);
    if (!contains({"", "true", "false"}, call.query("dependabot")))
        throw net::Refusal(400, "'dependabot' must be true or false");
    value.is_for_dependabot = call.query("dependabot") == "true";
    if (value.is_for_dependabot && !value.environment.empty())
        throw net::Refusal(400, "a secret for Dependabot cannot belong to an environment");
    return value;
}

Json value_to_json(const NamedValue& value) {
    Json json{{"name", value.name},
              {"environment", store::text_or_null(value.environment)},
              {"updated_at", store::time_to_json(value.updated_at)}};
    if (!value.is_secret) json["value"] = value.value;
    if (value.is_secret) json["dependabot"] = value.is_for_dependabot;
    return json;
}

net::Response list_values(const Api& api, const Call& call, const std::string& sort) {
    Json list = Json::array();
    for (const NamedValue& each :
         api.repos.registry.list<NamedValue>(key_in(api.repos.repository(call.repository_name()).name, {sort, ""})))
        list.emplace_back(value_to_json(each));
    return json_response(Json{{sort + "s", std::move(list)}});
}

/// For a value that names an environment which is not set.
void add_environment(store::Registry& registry, const std::string& repository, const std::string& name) {
    for (const Environment& other : registry.list<Environment>(key_in(repository))) {
        if ((other.needs_approval || !other.branches.empty()) && coordinator::look_alike(name, other.name))
            throw net::Refusal(409,
                               "the environment {:?} is not set, and looks like the protected '{}'; correct the name, "
                               "or add it with 'ciorch environment set'",
                               name, other.name);
    }
    registry.put(key_in(repository, {fold_case(name)}), Environment{name});
}

net::Response set_value(const Api& api, const Call& call, bool is_secret) {
    constexpr std::size_t largest = 48 * std::size_t{1024};  // GitHub's limit
    const std::string repository = api.repos.repository(call.repository_name()).name;
    NamedValue value = value_named_by(call, is_secret);
    value.value = Fields(call, {"value"}).required_text("value");
    if (value.value.size() > largest)
        throw net::Refusal(413, "the value is larger than the limit of {}", format_size(largest));
    if (value.value.contains('\0'))
        throw net::Refusal(400, "the value holds a NUL, which no variable can; encode it with base64");
    if (is_secret) value.value = api.repos.seal(value.value, repository, RepositoryStore::describe(value));
    value.updated_at = api.repos.clock.now();
    store::Registry& registry = api.repos.registry;
    registry.transaction([&] {
        const std::string place = key_in(repository, {fold_case(value.environment)});
        if (!value.environment.empty() && !registry.find<Environment>(place))
            add_environment(registry, repository, value.environment);
        registry.put(value.key(repository), value);
    });
    api.repos.note_changed_values(call.repository_name());
    return json_response(value_to_json(value));
}

net::Response remove_value(const Api& api, const Call& call, bool is_secret) {
    const NamedValue value = value_named_by(call, is_secret);
    if (!api.repos.registry.remove<NamedValue>(value.key(api.repos.repository(call.repository_name()).name)))
        throw net::Refusal(404, "there is no {} {}", is_secret ? "secret" : "variable", value.name);
    api.repos.note_changed_values(call.repository_name());
    return json_response(Json::object());
}

Json environment_to_json(const Environment& environment) {
    return {{"name", environment.name},
            {"branches", json::encode(environment.branches)},
            {"needs_approval", environment.needs_approval}};
}

std::string environment_key(const Api& api, const Call& call) {
    return key_in(api.repos.repository(call.repository_name()).name, {fold_case(call.parameter("environment"))});
}

}  // namespace

net::Response list_secrets(const Api& api, const Call& call) {
    return list_values(api, call, "secret");
}

net::Response set_secret(const Api& api, const Call& call) {
    return set_value(api, call, true);
}

net::Response remove_secret(const Api& api, const Call& call) {
    return remove_value(api, call, true);
}

net::Response list_variables(const Api& api, const Call& call) {
    return list_values(api, call, "variable");
}

net::Response set_variable(const Api& api, const Call& call) {
    return set_value(api, call, false);
}

net::Response remove_variable(const Api& api, const Call& call) {
    return remove_value(api, call, false);
}

net::Response list_environments(const Api& api, const Call& call) {
    Json list = Json::array();
    for (const Environment& each :
         api.repos.registry.list<Environment>(key_in(api.repos.repository(call.repository_name()).name)))
        list.emplace_back(environment_to_json(each));
    return json_response(Json{{"environments", std::move(list)}});
}

net::Response set_environment(const Api& api, const Call& call) {
    const Fields fields(call, {"branches", "needs_approval"});
    const Environment environment{call.parameter("environment"), fields.texts("branches"),
                                  fields.flag("needs_approval")};
    check_environment_name(environment.name);
    for (const std::string_view pattern : environment.branches) {
        const auto glob = Glob::compile(pattern.substr(pattern.starts_with('!') ? 1 : 0), Glob::Dialect::filter);
        if (!glob) throw net::Refusal(400, "the pattern '{}': {}", printable(pattern), glob.error());
    }
    api.repos.registry.put(environment_key(api, call), environment);
    api.repos.note_changed_values(call.repository_name());
    return json_response(environment_to_json(environment));
}

net::Response remove_environment(const Api& api, const Call& call) {
    const std::string repository = api.repos.repository(call.repository_name()).name;
    store::Registry& registry = api.repos.registry;
    registry.transaction([&] {
        if (!registry.remove<Environment>(environment_key(api, call)))
            throw net::Refusal(404, "there is no environment '{}'", printable(call.parameter("environment")));
        // Or its secrets would be open to every branch.
        for (const char* sort : {"secret", "variable"})
            registry.remove_all(key_in(repository, {sort, fold_case(call.parameter("environment")), ""}));
    });
    api.repos.note_changed_values(call.repository_name());
    return json_response(Json::object());
}

}  // namespace ciorch::server
