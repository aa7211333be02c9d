#include "arguments.hpp"

#include <algorithm>

namespace ciorch::cli {

CLI::Option* add_list(CLI::App& command, const std::string& name, Strings& values, const std::string& form,
                      const std::string& help) {
    return command.add_option(name, values, help)->type_name(form)->allow_extra_args(false);
}

void add_run(CLI::App& command, std::string& run) {
    command.add_option("RUN", run, "An id, or last")->required();
}

bool has_option_of(const CLI::App& command, const std::string& group, const Strings& arguments) {
    return std::ranges::any_of(arguments, [&](const std::string& argument) {
        const CLI::Option* option =
            argument.starts_with("--") ? command.get_option_no_throw(argument.substr(0, argument.find('='))) : nullptr;
        return option != nullptr && option->get_group() == group;
    });
}

CLI::Option* add_server(CLI::App& command, ServerOptions& server) {
    CLI::Option* url =
        command.add_option("--server", server.url, "The server to ask, in place of this machine's state")
            ->type_name("URL")
            ->envname("CIORCH_SERVER");
    command.add_option("--token-file", server.token_file, "Holds the token for it; by default that is CIORCH_TOKEN")
        ->type_name("FILE");
    command.add_option("--ca-file", server.ca_file, "Certificates to trust for it")
        ->type_name("FILE")
        ->envname("CIORCH_CA_FILE");
    return url;
}

}  // namespace ciorch::cli
