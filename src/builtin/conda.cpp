#include "ciorch/builtin/conda.hpp"

#include "ciorch/base/json_codec.hpp"

#include "conda_activation.hpp"
#include "conda_layout.hpp"
#include "conda_pip.hpp"
#include "conda_use.hpp"
#include "console.hpp"

namespace ciorch::builtin {

void activate_job_conda(const Invocation& given) {
    const Invocation call = without_users_packages(given);
    const std::string file = call.input("file");
    const Path source = call.inputs["source"].string();
    if (!file.empty() && !os::exists(source / file)) throw Error("the repository has no {}", file);
    CondaRequest request = file.empty() ? CondaRequest() : CondaRequest::read(source / file, call.layout.architecture);
    request.override_with(json::decode<Strings>(call.inputs["packages"].json()));
    const auto channels = json::decode<Strings>(call.inputs["channels"].json());
    request.spec.channels.insert(request.spec.channels.begin(), channels.begin(), channels.end());
    if (request.spec.packages.empty()) throw Error("it names no package");
    if (const std::string line = find_editable_folder(request.pip, request.folder); !line.empty())
        throw Error(
            "{} has '{}' for pip, but the environment is made before the checkout, so what steps change would not be "
            "what runs; install it in a step after the checkout, or give the file to setup-micromamba there",
            file, line);
    request.spec = resolve_spec(call, request, source.empty() ? call.workspace : source);
    const Path prefix = obtain_environment(call, request, "job").prefix;
    activate(call, prefix, request.variables);
    run_in_login_shells(call, reactivation_script(prefix, request.variables));
}

void provide_base_conda(const Invocation& given) {
    Invocation call = without_users_packages(given);
    install_base(call, provide_environment(call, {.packages = {"conda"}, .owner = base_owner}, false));
    run_in_login_shells(call);
}

void provide_node(const Invocation& call) {
    const auto environment =
        provide_environment(call, {.packages = {"nodejs=" + call.input("version")}, .owner = "node"}, false);
    set_output("node", program_in(environment.prefix, "node").native());
}

bool mentions_conda(std::string_view script) {
    for (std::string_view rest = script; rest.contains("conda") || rest.contains("CONDA");) {
        const std::string_view line = trim(take_line(rest));
        if (!line.starts_with('#') && (has_word(line, "conda") || has_word(line, "CONDA") || line.contains("{CONDA:-")))
            return true;
    }
    return false;
}

}  // namespace ciorch::builtin
