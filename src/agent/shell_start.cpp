#include "shell_start.hpp"

#include "ciorch/builtin/conda.hpp"
#include "ciorch/os/foreground.hpp"

namespace ciorch::agent {

int ShellStart::run(StringMap defaults) const {
    os::Command start{command, step.variables, os::is_folder(step.folder) ? step.folder : workspace};
    start.env.merge(defaults);
    const auto bash = os::find_program("bash", value_of(start.env, "PATH"));
    const std::string shell = bash.value_or("/bin/sh");
    if (command.empty() && is_windows) {
        start.argv = {os::find_program("pwsh", value_of(start.env, "PATH")) ? "pwsh" : "powershell", "-NoLogo",
                      "-NoProfile"};
    } else if (command.empty()) {
        // The user's own start-up files would change the job's PATH.
        start.argv = bash ? Strings{shell, "--noprofile", "--norc"} : Strings{shell};
        start.env["PS1"] = bash ? R"((ciorch) \W\$ )" : "(ciorch) $ ";
    }
    if (step.logs_in) {
        // Bash drops PS1 when it is not interactive.
        const std::string script = fmt::format(R"({}export PS1="$0"; exec "$@")", builtin::login_preamble());
        start.argv.insert(start.argv.begin(), {shell, "-c", script, value_of(start.env, "PS1")});
    }
    return os::Foreground().run(start);
}

}  // namespace ciorch::agent
