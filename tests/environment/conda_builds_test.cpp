#include "support/conda_project.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// Notes each request in $OUT/requests. With $OUT/server.pem it speaks HTTPS.
constexpr std::string_view channel_server = R"(
    import http.server, os, ssl, time

    out = os.environ["OUT"]

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            with open(out + "/requests", "a") as file:
                file.write(self.path + "\n")
            if self.path.endswith(".bz2"):
                time.sleep(0.5)
            super().do_GET()

    os.chdir(os.environ["CHANNEL"])
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if os.path.exists(out + "/server.pem"):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(out + "/server.pem")
        server.socket = context.wrap_socket(server.socket, server_side=True)
    with open(out + "/port", "w") as file:
        file.write(str(server.server_port))
    server.serve_forever()
)";

Running serve_channel(const CondaProject& project) {
    project.write("serve.py", channel_server);
    // The system's, which any user can run.
    return project.start_program({"env", "PATH=/usr/bin:/bin", "python3", "serve.py"});
}

void use_served_channel(const CondaProject& project, std::string_view scheme) {
    os::write_file(project.home() / ".condarc",
                   fmt::format("channels: [{}://127.0.0.1:{}/lab]\n", scheme, project.await("port")));
    project.shell(R"(ln -sfn . "$CHANNEL/lab")");
}

/// Its installation says so in $OUT/NAME, and goes on when $OUT/OTHER is there.
void publish_waiting(const CondaProject& project, const std::string& name, const std::string& other) {
    project.publish(
        name, "1",
        fmt::format(
            R"(echo "echo up > '$OUT/{0}'; for i in \$(seq 3000); do [ ! -e '$OUT/{1}' ] || exit 0; sleep 0.01; done; exit 1" > bin/.{0}-post-link.sh)",
            name, other));
}

}  // namespace

TEST_CASE("different environments are built side by side and download a package once") {
    const Setting setting = GENERATE(Setting::host, Setting::sandbox, Setting::users_sandbox);
    if (!has_program("micromamba") || !has_program("python3") || !allows(setting)) return;
    const CondaProject project(setting);
    publish_waiting(project, "left", "right");
    publish_waiting(project, "right", "left");
    const Running server = serve_channel(project);
    use_served_channel(project, "http");
    CHECK_EXIT(project.run(with_jobs(R"sh(
        job:
          runs-on: linux
          strategy: {matrix: {side: [left, right]}}
          conda: {packages: [tool, '${{ matrix.side }}']}
          steps: [run: 'tool && ${{ matrix.side }}']
    )sh"),
                           {"--parallel", "2"}),
               0);
    CHECK_EXIT(project.run(with_conda("packages: [tool, pip]", "tool")), 0);
    CHECK(project.shell(R"(grep -c /tool-1.0 "$OUT/requests")") == "1");
    CHECK(project.environment_count() == 3);
    CHECK(os::list_names(project.state() / "environments/conda/workshops/trusted/builds").empty());
}

TEST_CASE("a build goes on while another is killed and gc runs") {
    if (!has_program("micromamba")) return;
    const CondaProject project(GENERATE(Setting::host, Setting::automatic));
    publish_waiting(project, "patient", "go");
    publish_waiting(project, "doomed", "never");
    Running patient = project.start(with_conda("packages: [tool, patient]", "tool && patient"));
    project.await("patient");
    Running doomed = project.start(with_conda("packages: [tool, doomed]", "true"));
    project.await("doomed");
    doomed.signal(os::Signal::kill);
    doomed.wait();
    const Path builds = project.state() / "environments/conda/workshops/trusted/builds";
    eventually([&] { return os::list_names(builds).size() == 1 && project.environment_count() == 1; });
    CHECK_EXIT(project.ciorch({"gc", "--environment-days", "0"}), 0);
    os::write_file(project.out() / "go", "");
    CHECK(patient.wait().ok());
    CHECK(project.environment_count() == 1);
}

TEST_CASE("a package is installed as the channel has it now, with the dependencies of its index") {
    if (!has_program("micromamba")) return;
    const CondaProject project;
    for (const char* text : {"old", "new"}) {
        project.publish("mine", "1", fmt::format("echo {} > says", text));
        project.shell(
            R"(sed -i 's/\("name": "mine"[^}]*"depends": \[\)/\1"tool >=1"/' "$CHANNEL/noarch/repodata.json")");
        CHECK_EXIT(project.run(with_conda("packages: [mine]",
                                          R"(cd "$CONDA_PREFIX"; cp says "$OUT"; grep 'tool >=1' conda-meta/mine-*)"),
                               {"--solve-days", "0"}),
                   0);
        CHECK(project.read("says") == text);
    }
}

TEST_CASE("conda trusts the machine's private authority unless the user says whom to trust") {
    if (!has_program("micromamba") || !has_program("python3") || !has_program("openssl")) return;
    CondaProject project(Setting::host);
    // As a conda package, micromamba has a list of its own beside it.
    project.shell(R"sh(
        for name in private public; do
            openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=$name \
                -addext subjectAltName=IP:127.0.0.1 -keyout "$OUT/$name.key" -out "$OUT/$name.crt" 2>&1
        done
        cat "$OUT"/private.* > "$OUT/server.pem"
        mkdir -p ~/tool/{bin,ssl,conda-meta}; cp "$(command -v micromamba)" ~/tool/bin
        cp "$OUT/public.crt" ~/tool/ssl/cacert.pem
    )sh");
    project.env()["PATH"] = (project.home() / "tool/bin").native() + ":" + project.env()["PATH"];
    project.publish("conda", "25.1", R"(mkdir ssl; cp "$OUT/public.crt" ssl/cacert.pem)");
    const Running server = serve_channel(project);
    use_served_channel(project, "https");
    project.write("w.yml", with_steps(setup_micromamba_step("environment-name: a, create-args: tool") + dedent(R"sh(
        - run: micromamba create -y -n b pip
        - run: grep -F "$(sed -n 2p "$OUT/private.crt")" "$CONDA/ssl/cacert.pem" && grep ssl_verify "$CONDA/.condarc"
    )sh")));

    SECTION("in the system's bundle") {
        if (!has_back_end(can_mount(project), "mount namespaces")) return;
        project.shell(R"sh(unshare -Urm sh -ec '
            mount --bind "$OUT/private.crt" /etc/ssl/certs/ca-certificates.crt; "$CIORCH" run w.yml')sh");
    }
    SECTION("in a file that a variable names") {
        project.env()["SSL_CERT_FILE"] = project.out() / "private.crt";
        CHECK_EXIT(project.ciorch({"run", "w.yml"}), 0);
        os::append_to_file(project.home() / ".condarc", "ssl_verify: /missing.pem\n");
        CHECK_THAT(project.run(with_conda("packages: [python]", "true")).all(), has("ssl_verify"));
        CHECK_THAT(project.run(with_steps(setup_micromamba_step("") + "- run: micromamba create -y -n b python")).all(),
                   has("ssl_verify"));
    }
}
