#include "support/conda_project.hpp"

#include <algorithm>

namespace ciorch::test {

CondaProject::CondaProject(Setting setting) : Project(setting) {
    env().erase("CONDA_OFFLINE");
    env().erase("MAMBA_OFFLINE");
    env()["CHANNEL"] = state().parent_path() / "channel";
    shell(R"(
        mkdir -p "$CHANNEL"/{noarch,records}
        printf 'channels: [file://%s]\nlocal_repodata_ttl: 0\n' "$CHANNEL" > ~/.condarc
    )");
    publish(
        "tool", "1.0",
        R"(mkdir -p etc/conda/activate.d; echo 'export TOOL_HOME="$CONDA_PREFIX/a b"' > etc/conda/activate.d/tool.sh)");
    for (const char* version : {"3.9.5", "3.10.4", "3.11.2"}) publish("python", version);
    publish("pip", "24.0");
}

void CondaProject::publish(const std::string& name, const std::string& version, const std::string& prepare) const {
    shell(fmt::format("name={} version={}; cd \"$(mktemp -d -p \"$CHANNEL\")\"; mkdir bin info\n{}\n", name, version,
                      prepare) +
          dedent(R"sh(
        placeholder=/opt/anaconda1anaconda2anaconda3
        printf '#!/bin/sh\necho %s %s\n' $version $placeholder > bin/$name; chmod +x bin/$name
        find . -type f -printf '%P\n' > ../files; mv ../files info/files
        echo "$placeholder text bin/$name" >> info/has_prefix
        about=$(printf '"name": "%s", "version": "%s", "build": "0", "build_number": 0, "depends": [], "subdir": "noarch", "noarch": "generic"' $name $version)
        echo "{$about}" > info/index.json
        file=$name-$version-0.tar.bz2; tar -cjf ../noarch/$file *; cd ../noarch
        printf '"%s": {%s, "md5": "%.32s", "size": %s}\n' $file "$about" "$(md5sum $file)" $(stat -c %s $file) > ../records/$file
        printf '{"info": {"subdir": "noarch"}, "packages": {%s}}' "$(cat ../records/* | paste -sd ,)" > repodata.json
    )sh"));
}

void CondaProject::backdate_channel() const {
    shell(R"(touch -d '1 hour ago' "$CHANNEL/noarch/repodata.json")");
}

std::size_t CondaProject::environment_count() const {
    const Path conda = state() / "environments/conda";
    return os::list_names(conda / "envs").size() + os::list_names(conda / "workshops/trusted/envs").size();
}

std::string with_conda(std::string_view conda, std::string_view script) {
    return with_jobs(
        fmt::format("job:\n  runs-on: linux\n  conda: {{{}}}\n  steps:\n    - run: |\n        {}", conda, script));
}

std::string setup_micromamba_step(std::string_view inputs) {
    return fmt::format("- {{uses: mamba-org/setup-micromamba@v2, with: {{download-micromamba: false, {}}}}}\n", inputs);
}

std::size_t count_builds(const std::string& log) {
    const Strings lines = nonblank_lines(log);
    return std::ranges::count_if(lines, [](const auto& line) { return line.contains("] Building an environment"); });
}

}  // namespace ciorch::test
