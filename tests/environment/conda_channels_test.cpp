#include "support/conda_project.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// Publishes `mine` 1, which has the file `says`, and makes the channel the repository's `ci/channel` and no other.
void publish_in_repository(const CondaProject& project, const std::string& text) {
    project.publish("mine", "1", fmt::format("echo {} > says", text));
    project.shell(R"(mkdir -p ci/channel; cp -r "$CHANNEL/noarch" ci/channel; rm -f ~/.condarc)");
}

constexpr std::string_view guarded_server = R"(
    import base64, http.server, os

    class Handler(http.server.SimpleHTTPRequestHandler):
        def send_head(self):
            password = self.headers["Authorization"] == "Basic " + base64.b64encode(b"me:open-sesame").decode()
            if not password and "/open-sesame/" not in self.path:
                return self.send_error(401)
            self.path = "/" + "/".join(self.path.split("/")[-2:])
            return super().send_head()

    os.chdir(os.environ["CHANNEL"])
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    with open(os.environ["OUT"] + "/port", "w") as file:
        file.write(str(server.server_port))
    server.serve_forever()
)";

/// Makes `name` the only conda tool on the PATH. It notes its arguments in $OUT/arguments, and runs micromamba.
void note_arguments_of(CondaProject& project, const std::string& name) {
    project.shell(fmt::format(R"sh(
        mkdir ~/bin
        printf '#!/bin/sh\necho "$*" >> "%s"; exec %s "$@"\n' "$OUT/arguments" "$(command -v micromamba)" > ~/bin/{0}
        chmod +x ~/bin/{0}
    )sh",
                              name));
    project.env()["PATH"] = (project.home() / "bin").native() + ":/usr/sbin:/usr/bin:/bin";
}

/// The files of the state that have it in their names or contents.
std::string places_of_secret(const Project& project) {
    return project.shell(R"(find "$CIORCH_HOME" -path '*open-sesame*'; grep -ra open-sesame "$CIORCH_HOME" || true)");
}

}  // namespace

TEST_CASE("a channel in the workspace is served as it is now") {
    const Setting setting = GENERATE(Setting::host, Setting::sandbox, Setting::users_sandbox);
    if (!has_program("micromamba") || !allows(setting)) return;
    const CondaProject project(setting);
    const auto workflow = [](const std::string& channel) {
        return with_steps("- uses: actions/checkout@v4\n" +
                          setup_micromamba_step(fmt::format(
                              "environment-name: a, create-args: '-c {} --override-channels mine'", channel)) +
                          R"(- {shell: 'bash -el {0}', run: 'cp "$CONDA_PREFIX/says" "$OUT"'})");
    };
    for (const char* text : {"old", "new"}) {
        publish_in_repository(project, text);
        CHECK_EXIT(project.run(workflow("./ci/channel")), 0);
        CHECK(project.read("says") == text);
    }
    const Done same = project.run(workflow("file://${{ github.workspace }}/ci/channel"));
    CHECK_EXIT(same, 0);
    CHECK(count_builds(same.output) == 0);

    project.ciorch({"gc", "--environment-days", "0"});
    CHECK(os::list_names(project.state() / "environments/conda/channels").empty());
    CHECK_EXIT(project.rerun({"1"}), 0);
    CHECK(project.read("says") == "old");
}

TEST_CASE("the conda key finds a relative channel in the repository or beside its file") {
    if (!has_program("micromamba")) return;
    const CondaProject project;
    publish_in_repository(project, "here");
    project.write("ci/env.yml", "{channels: [./channel, nodefaults], dependencies: [mine]}");
    CHECK_EXIT(project.run(with_conda("file: ci/env.yml", "mine")), 0);
    CHECK_EXIT(project.run(with_conda("packages: [mine], channels: [./ci/channel, nodefaults]", "mine")), 0);
    CHECK_THAT(project.run(with_conda("packages: [mine], channels: [./absent]", "mine")).output,
               has("the job sees no ./absent"));
    CHECK_THAT(project.run(with_conda("packages: [mine], channels: [./ci]", "mine")).output,
               has("is not a conda channel"));
}

TEST_CASE("a change in the user's own local channel is seen at once") {
    if (!has_program("micromamba")) return;
    const CondaProject project;
    CHECK_EXIT(project.run(with_conda("packages: [tool]", "tool | grep ^1.0")), 0);
    project.publish("tool", "2.0");
    CHECK_EXIT(project.run(with_conda("packages: [tool]", "tool | grep ^2.0")), 0);
}

TEST_CASE("a channel's secret is in no command line and no record and serves a rerun") {
    if (!has_program("micromamba") || !has_program("python3")) return;
    CondaProject project(GENERATE(Setting::host, Setting::automatic));
    const Running server = project.start_program({"python3", "-c", dedent(guarded_server)});
    const std::string url = replace_all(GENERATE("http://me:${KEY}@HOST/private", "http://HOST/$KEY/private"), "HOST",
                                        "127.0.0.1:" + project.await("port"));
    INFO(url);
    note_arguments_of(project, "micromamba");
    project.write("env.yml", fmt::format("{{channels: ['{}', nodefaults], dependencies: [tool]}}", url));
    const std::string workflow = with_conda("file: env.yml", "tool");
    CHECK_THAT(project.run(workflow).output, url.contains("${") ? has("KEY, which is not set") : has("ended with"));

    const std::string with_key = "env: {KEY: '${{ secrets.KEY }}'}\n" + workflow;
    const Done done = project.run(with_key, {"--secret", "KEY=open-sesame"});
    CHECK_EXIT(done, 0);
    CHECK_THAT(project.read("arguments"), has("create") && !has("open-sesame"));
    CHECK_THAT(places_of_secret(project), !has("/"));
    CHECK_EXIT(project.run(with_key, {"--secret", "KEY=wrong-word"}), 1);

    project.ciorch({"gc", "--environment-days", "0"});
    const Done again = project.rerun({"2", "--secret", "KEY=open-sesame"});
    CHECK_EXIT(again, 0);
    CHECK_THAT(again.output, has("1 exact packages"));
}

TEST_CASE("what a step downloads with a secret does not pass to later jobs") {
    if (!has_program("micromamba") || !has_program("python3")) return;
    const CondaProject project;
    const Running server = project.start_program({"python3", "-c", dedent(guarded_server)});
    const std::string step = fmt::format(
        "- run: micromamba create -qy -n a --override-channels -c http://127.0.0.1:{}/${{{{ secrets.KEY }}}}/x tool",
        project.await("port"));
    CHECK_EXIT(project.run(with_steps(setup_micromamba_step("") + step), {"--secret", "KEY=open-sesame"}), 0);
    CHECK_THAT(places_of_secret(project), !has("/"));
}

TEST_CASE("the login in the user's own channel is in no job's environment") {
    if (!has_program("micromamba") || !has_program("python3")) return;
    const CondaProject project;
    const Running server = project.start_program({"python3", "-c", dedent(guarded_server)});
    project.shell(
        fmt::format("echo 'channels: [http://me:open-sesame@127.0.0.1:{}/x]' > ~/.condarc", project.await("port")));
    CHECK_EXIT(project.run(with_conda("packages: [tool]", R"(tool && ! grep -r open-sesame "$CONDA_PREFIX")")), 0);
}

TEST_CASE("conda gets the exact packages beside others as specifications") {
    if (!has_program("micromamba") || !has_program("python3")) return;
    CondaProject project;
    const Running server = project.start_program({"python3", "-c", dedent(guarded_server)});
    const std::string channel = fmt::format("http://127.0.0.1:{}/open-sesame/private", project.await("port"));
    const std::string file = "/noarch/python-3.9.5-0.tar.bz2";
    const std::string md5 = project.shell("md5sum $CHANNEL" + file).substr(0, 32);
    project.write("good.lock", fmt::format("@EXPLICIT\n{}{}#{}\n", channel, file, md5));
    project.write("bad.lock", fmt::format("@EXPLICIT\n{}{}#{}\n", channel, file, std::string(32, '0')));
    note_arguments_of(project, "conda");
    CHECK_EXIT(project.run(with_conda("file: good.lock, packages: [tool]", "tool && python | grep 3.9.5")), 0);
    CHECK_THAT(project.read("arguments"), has(channel + "/noarch::python==3.9.5=0"));
    CHECK_THAT(project.run(with_conda("file: bad.lock, packages: [tool]", "true")).output,
               has("would not have exactly"));
}

TEST_CASE("the channels of conda's own installation count, unless its installer chose them") {
    if (!has_program("micromamba")) return;
    CondaProject project;
    note_arguments_of(project, "conda");
    project.shell(R"(mkdir ~/root ~/root/conda-meta; mv ~/bin ~/.condarc ~/root; ln -s root/bin ~/bin
                     printf '#!/bin/sh\necho "$*" >&2; exit 1\n' > ~/bin/conda)");
    const std::string workflow = with_conda("packages: [tool]", "true");
    CHECK_THAT(project.run(workflow).all(), has("create --yes") && !has("--override-channels"));
    project.shell("echo 'channels: [https://repo.anaconda.com/pkgs/main]' > ~/root/.condarc");
    CHECK_THAT(project.run(workflow).all(), has("--override-channels --channel conda-forge"));
}

TEST_CASE("settings that conda does not read name no channels") {
    if (!has_program("micromamba")) return;
    CondaProject project;
    note_arguments_of(project, "conda");
    project.shell(R"(mkdir -p ~/.conda/condarc.d; mv ~/.condarc ~/.conda/condarc.d/lab.yml.old
                     printf '#!/bin/sh\necho "$*" >&2; exit 1\n' > ~/bin/conda)");
    project.env()["CONDA_CHANNELS"] = "";
    const std::string workflow = with_conda("packages: [tool]", "true");
    CHECK_THAT(project.run(workflow).all(), has("--override-channels --channel conda-forge"));
    project.shell("mv ~/.conda/condarc.d/lab.yml.old ~/.conda/condarc.d/lab.yml");
    CHECK_THAT(project.run(workflow).all(), has("create --yes") && !has("--override-channels"));
}
