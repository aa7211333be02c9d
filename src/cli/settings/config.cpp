#include "config.hpp"

#include "ciorch/base/json_codec.hpp"
#include "ciorch/net/address.hpp"
#include "ciorch/settings/files.hpp"

#include "pool_config.hpp"
#include "settings.hpp"
#include "storage_config.hpp"

namespace ciorch::cli {
namespace {

void read_agent(ConfigSection& section, AgentSettings& agent) {
    section.read("name", agent.name);
    section.read("labels", agent.labels);
    section.read_repositories(agent.repositories);
    section.read_settings(settings::Scope::machine, agent.machine);
    read_job_settings(section, agent);
    section.read(
        {.name = "max-failed", .type = settings::Type::size, .target = &agent.failed_space, .takes_zero = true});
}

AgentSettings agent_of_this_machine() {
    const settings::Values values = settings::read_machine_files();
    return {.machine = values.machine, .failed_space = values.failed_space};
}

template <class Enum>
void read_choice(ConfigSection& section, const std::string& key, const Strings& choices, Enum& choice) {
    const std::string word = section.scalar(key).value_or("");
    if (word.empty() || boost::describe::enum_from_string(word.c_str(), choice)) return;
    section.refuse(key, fmt::format("unknown value '{}'{}", printable(word), suggest(word, choices)));
}

void read_log(ConfigSection& top, log::Options& options) {
    top.read_section("log", [&](ConfigSection& section) {
        read_choice(section, "level", LogFlags::levels, options.level);
        read_choice(section, "format", LogFlags::formats, options.format);
    });
}

std::string read_secret(ConfigSection& section, const std::string& key) {
    const Path file = section.path(key);
    if (file.empty()) return {};
    section.private_files().push_back(file);
    return std::string(trim(read_text(file)));
}

/// Passwords and tokens go there.
void read_secure_url(ConfigSection& section, const std::string& key, std::string& url) {
    section.read_url(key, url);
    if (url.empty()) return;
    const auto parsed = net::parse_base_url(url);
    if (!parsed) section.refuse(key, parsed.error());
    if (!parsed->is_secure && !parsed->address.is_loopback())
        section.refuse(key, "it must start with https://, unless it is on this machine");
}

forge::SignInSettings read_provider(ConfigSection& section, const std::string& name) {
    const Strings kinds{"oidc", "github", "gitea", "gitlab"};
    forge::SignInSettings provider{name};
    const std::string kind = section.scalar("kind").value_or("");
    if (!contains(kinds, kind))
        section.refuse("kind", kind.empty()
                                   ? "it is required: " + list_choices(kinds)
                                   : fmt::format("unknown kind '{}'{}", printable(kind), suggest(kind, kinds)));
    read_secure_url(section, "url", provider.url);
    section.read("client-id", provider.client_id);
    provider.client_secret = read_secret(section, "client-secret-file");
    provider.ca_file = section.path("ca-file");
    for (const auto& [key, value] : {std::pair{"url", provider.url},
                                     {"client-id", provider.client_id},
                                     {"client-secret-file", provider.client_secret}}) {
        if (value.empty()) section.refuse(key, "it is required, and must not be empty");
    }
    if (kind != "oidc") {
        provider.forge = json::decode<forge::Kind>(kind);
        read_secure_url(section, "api-url", provider.api_url);
        return provider;
    }
    Strings more_scopes;
    section.read("scopes", more_scopes);
    append(provider.scopes,
           filter_items(more_scopes, [&](const std::string& each) { return !contains(provider.scopes, each); }));
    section.read("name-claim", provider.name_claim);
    section.read("groups-claim", provider.groups_claim);
    return provider;
}

void read_mail(ConfigSection& section, net::MailServer& mail) {
    if (section.keys().empty()) return;
    section.read("url", mail.url);
    section.read("from", mail.from);
    section.read("user", mail.user);
    mail.password = read_secret(section, "password-file");
    mail.ca_file = section.path("ca-file");
    if (const auto checked = net::check_mail_url(mail.url); !checked) section.refuse("url", checked.error());
    if (!net::is_mail_address(mail.from)) section.refuse("from", "it must be a mail address of the form name@domain");
    if (mail.user.empty() != mail.password.empty()) section.refuse("user", "it and mail.password-file go together");
}

}  // namespace

void start_log(log::Options options, const LogFlags& flags) {
    boost::describe::enum_from_string(flags.level.c_str(), options.level);
    boost::describe::enum_from_string(flags.format.c_str(), options.format);
    log::start(options);
}

void read_job_settings(ConfigSection& section, AgentSettings& agent) {
    section.read_settings(settings::Scope::job, agent.machine);
    section.read_days("keep", agent.keep_days);
    section.read_size("download-cache", agent.download_cache);
}

ServerConfig read_server_config(const Path& file) {
    ServerConfig config;
    server::Settings& settings = config.server;
    ConfigSection top(file);
    top.read("listen", settings.listen);
    top.read_url("public-url", settings.public_url);
    top.read_url("actions-url", settings.runs.actions_url);
    settings.secret_key_file = top.path("secret-key-file");
    settings.storage = read_storage(top);
    top.read_section("tls", [&](ConfigSection& tls) {
        settings.http.certificate = tls.path("certificate");
        settings.http.key = tls.path("key");
        if (settings.http.certificate.empty() != settings.http.key.empty())
            tls.refuse("certificate", "it and tls.key go together");
    });
    top.read_section("timeouts", [&](ConfigSection& timeouts) {
        timeouts.read("agent", settings.agent_timeout);
        timeouts.read("queue", *settings.wait_limits.for_machine);
        timeouts.read("blocking", *settings.wait_limits.for_blocking);
        timeouts.read("approval", settings.wait_limits.for_approval);
        timeouts.read("shutdown", config.shutdown_timeout);
        timeouts.read("header", settings.http.header_time);
        timeouts.read("silence", settings.http.socket_silence);
        timeouts.read("token", settings.token_timeout);
        timeouts.read("renewal", settings.token_renewal);
        if (settings.token_renewal > std::chrono::minutes(50))
            timeouts.refuse("renewal", "it must be at most 50m, since a token lasts an hour");
        timeouts.read("lease", settings.lease_time);
        if (settings.lease_time < std::chrono::seconds(1) || settings.lease_time > std::chrono::minutes(1))
            timeouts.refuse("lease", "it must be from 1s to 1m");
        timeouts.read("idle-log", settings.log_idle_time);
        timeouts.read("recheck", settings.recheck_interval);
        timeouts.read("sign-in", settings.sign_in_life);
    });
    top.read_section("limits", [&](ConfigSection& limits) {
        std::uint64_t connections = settings.http.most_connections;
        limits.read_count("connections", connections);
        settings.http.most_connections = connections;
        limits.read_size("log", settings.runs.log_cap);
        limits.read_size("artifacts", settings.runs.artifact_cap);
        limits.read_size("cache", settings.runs.cache_limits.size);
        limits.read_size("tree", settings.tree_cap);
        limits.read_count("check-runs", settings.checks_in_a_minute);
        if (settings.checks_in_a_minute == 0) limits.refuse("check-runs", "it must be above 0");
    });
    top.read_section("retention", [&](ConfigSection& retention) {
        retention.read("runs", settings.run_retention);
        retention.read("deliveries", settings.delivery_retention);
        retention.read("audit", settings.audit_retention);
        retention.read("objects", settings.object_retention);
        retention.read_days("caches", settings.runs.cache_limits.idle_days);
    });
    top.read_section("sign-in", [&](ConfigSection& providers) {
        for (const std::string& name : providers.keys()) {
            if (const auto checked = forge::check_provider_name(name); !checked)
                providers.refuse(name, checked.error());
            providers.read_section(name,
                                   [&](ConfigSection& each) { settings.sign_in.push_back(read_provider(each, name)); });
        }
    });
    top.read_section("mail", [&](ConfigSection& mail) { read_mail(mail, settings.mail); });
    config.private_files = top.private_files();
    read_log(top, config.log);
    settings.pools = read_pools(top);
    if (top.is_off("agent")) {
        config.agent.reset();
    } else {
        config.agent = agent_of_this_machine();
        top.read_section("agent", [&](ConfigSection& agent) { read_agent(agent, *config.agent); });
    }
    top.finish();
    return config;
}

AgentConfig read_agent_config(const Path& file) {
    AgentConfig config;
    ConfigSection top(file);
    top.read_url("server", config.server.url);
    config.server.token_file = top.path("token-file");
    config.server.ca_file = top.path("ca-file");
    read_log(top, config.log);
    config.agent = agent_of_this_machine();
    read_agent(top, config.agent);
    top.finish();
    return config;
}

}  // namespace ciorch::cli
