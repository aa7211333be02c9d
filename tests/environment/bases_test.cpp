// Bases that need no mirror. tests/bases/check-bases has those of real distributions.

#include "ciorch/environment/tool_catalogue.hpp"
#include "ciorch/os/linux/sandbox.hpp"

#include "support/base_project.hpp"
#include "support/conda_project.hpp"
#include "support/property.hpp"
#include "support/with_engine.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

template <class Kind = Project>
struct WithBase : Kind {
    explicit WithBase(Setting setting = Setting::users_sandbox) : Kind(setting) { give_small_base(*this); }
};

std::size_t count_lines_with(const std::string& text, std::string_view piece) {
    return std::ranges::count_if(nonblank_lines(text), [&](const auto& line) { return line.contains(piece); });
}

}  // namespace

TEST_CASE("a job in a base is runner at GitHub's paths, and leaves nothing to the next") {
    if (!can_have_small_base()) return;
    const WithBase project(GENERATE(Setting::sandbox, Setting::users_sandbox));
    project.shell("echo private > ~/notes");
    const Done done = project.run(with_jobs(fmt::format(R"sh(
        job:
          runs-on: ubuntu-22.04
          strategy: {{matrix: {{n: [1, 2]}}, max-parallel: 1}}
          steps:
            - run: |
                test "$(id -un) $HOME $PWD" = 'runner /home/runner /home/runner/work/project/project'
                test "$(sudo id -u) $(sudo -u nobody id -u) $(sudo -E A=b sh -c 'echo $A')" = '0 65534 b'
                test ! -e '{}/notes'
                for folder in /usr/local/bin /opt ~ /tmp; do test ! -e $folder/mine; touch $folder/mine; done
                test "$(sudo -nEunobody id -u) $(sudo --user=nobody -- id -u) $(sudo -H --user nobody id -u)" = '65534 65534 65534'
                test ! -e /etc/mine; sudo touch /etc/mine; sudo chown nobody /etc/mine
                test "$(stat -c %d . "$RUNNER_TEMP" /tmp ~ | sort -u | wc -l)" = 1; ln /tmp/mine ~/link; ln /tmp/mine link
    )sh",
                                                        project.home().native())));
    CHECK_EXIT(done, 0);
    CHECK(done.cell("job/n=2")["platform"].string().starts_with("base:small-1.0/"));
    CHECK(done.cell("job/n=2")["platform"].string().ends_with(" in place of ubuntu-22.04"));
    CHECK(done.cell("job/n=2")["stands_in_for"].string() == "ubuntu-22.04");
    CHECK(count_lines_with(done.errors, "stands in for") == 1);
    CHECK(os::list_names(project.state() / "work").empty());
}

TEST_CASE("only GitHub's Ubuntu labels get a base") {
    if (!can_have_small_base()) return;
    const Done done = WithBase().run(with_jobs(R"(
        hosted: {runs-on: ubuntu-latest, steps: [run: 'true']}
        own: {runs-on: [self-hosted, ubuntu-latest], steps: [run: 'true']}
        custom: {runs-on: big-machine, steps: [run: 'true']}
        chosen: {runs-on: ubuntu-22.04, steps: [run: 'true']}
    )"),
                                     {"--platform", "ubuntu-22.04=host"});
    CHECK(done.cell("hosted")["isolation"].string() == "base");
    for (const char* key : {"own", "custom", "chosen"}) CHECK(done.cell(key)["isolation"].string() == "sandbox");
}

TEST_CASE("where no base can be built the view stands in, unless a base was asked for") {
    if (!has_sandbox()) return;
    Project project(Setting::sandbox);
    project.shell("mkdir ~/bin; ln -s $(command -v bash git) ~/bin; echo text > ~/broken.tar");
    const std::string path = std::exchange(project.env()["PATH"], project.home() / "bin");
    project.env().erase("CIORCH_BASE");
    const Done done = project.run(with_steps("- run: 'true'"));
    CHECK_EXIT(done, 0);
    CHECK(done.cell("job")["isolation"].string() == "sandbox");
    CHECK_THAT(done.cell("job")["platform"].string(), has("host:") && has("in place of ubuntu-latest"));
    CHECK_THAT(done.errors, has("stands in for 'ubuntu-latest'") && has("no apt"));

    project.env()["PATH"] = path;
    const Done refused = project.run(with_steps("- run: 'true'"), {"--base", project.home() / "broken.tar"});
    CHECK_EXIT(refused, 1);
    CHECK_THAT(refused.cell("job")["reason"].string(), has("broken.tar cannot be built") && has("tar"));
    CHECK(project.ciorch({"base", "list", "--json"}).json().items().empty());
}

TEST_CASE("runs that need one base build it once, also after a build that was killed") {
    if (!can_have_small_base()) return;
    WithBase project(GENERATE(Setting::sandbox, Setting::users_sandbox));
    project.env()["CIORCH_BASES"] = project.home() / "bases";
    // The shell that sets the base up waits for ever, in the first build only.
    project.shell(R"sh(
        cp ~/system.tar ~/whole.tar; cd ~/system
        rm bin/sh; printf '#!/bin/bash\necho "Is stuck"; sleep 4568\n' > bin/sh; chmod +x bin/sh
        tar --owner 0 --group 0 -cf ../system.tar .; touch -r ../system.tar ../whole.tar
    )sh");
    {
        Running build = project.start_program({project.env()["CIORCH"], "base", "build"});
        eventually([&] { return build.output().contains("Is stuck"); });
        build.signal(os::Signal::kill);
        build.wait();
    }
    CHECK(project.ciorch({"base", "list", "--json"}).json().items().empty());
    project.shell("mv ~/whole.tar ~/system.tar");
    Running one = project.start(with_steps("- run: 'true'"));
    Running other = project.start(with_steps("- run: 'true'"));
    CHECK(one.wait().ok());
    CHECK(other.wait().ok());
    CHECK(count_lines_with(one.output() + other.output(), "Building the base") == 1);
    CHECK_EXIT(project.ciorch({"gc"}), 0);
    CHECK(project.shell("ls -d ~/bases/*/layers/* | wc -l") == "1");
}

TEST_CASE("a base is listed, and removed unless a job uses it") {
    if (!can_have_small_base()) return;
    WithBase project;
    const std::string name = project.env()["CIORCH_BASE"];
    Running run = project.start(
        with_steps(R"(- run: echo yes > "$OUT/runs"; until [ -e "$OUT/go" ]; do sleep 0.02; done; ls /bin)"));
    project.await("runs");
    CHECK_THAT(project.ciorch({"base", "list"}).output, has(name) && has("small-1.0"));
    CHECK_THAT(project.ciorch({"base", "remove", name}).errors, has("in use"));
    CHECK_EXIT(project.ciorch({"base", "build"}), 0);
    os::write_file(project.out() / "go", "");
    CHECK(run.wait().ok());
    CHECK_THAT(project.ciorch({"base", "remove", "local"}).errors, has("there is no base 'local'"));
    CHECK_EXIT(project.ciorch({"base", "remove", name}), 0);
    CHECK(os::list_names(project.state() / "bases").empty());
}

TEST_CASE("a base is made of an image's layers and variables") {
    if (!can_have_small_base()) return;
    WithBase project(GENERATE(Setting::sandbox, Setting::users_sandbox));
    project.shell(R"sh(
        mkdir -p ~/image/blobs/sha256 ~/one/{gone,emptied} ~/two/{emptied,out} ~/outside; cd ~
        touch one/gone/a one/emptied/a two/.wh.gone two/emptied/{.wh..wh..opq,b} two/out/{.wh.kept,new} outside/kept
        ln -s ~/outside one/out
        blob() { sum=$(sha256sum < "$1" | cut -c-64); cp "$1" "image/blobs/sha256/$sum"; echo "{\"digest\": \"sha256:$sum\"}"; }
        for layer in one two; do tar --owner 0 --group 0 -C $layer -czf $layer.tgz .; done
        echo '{"config": {"Env": ["FROM_IMAGE=a=b"]}}' > config
        echo "{\"config\": $(blob config), \"layers\": [$(blob system.tar), $(blob one.tgz), $(blob two.tgz)]}" > manifest
        echo "{\"manifests\": [$(blob manifest)]}" > image/index.json; echo {} > image/oci-layout
        tar --owner 0 --group 0 -C image -cf image.tar .
    )sh");
    project.env()["CIORCH_BASE"] = project.home() / GENERATE("image", "image.tar");
    CHECK_EXIT(
        project.run(with_steps(
            R"sh(- run: test ! -e /gone && test "$(ls -A /emptied) $(ls -A /out) $FROM_IMAGE" = 'b new a=b')sh")),
        0);
    CHECK(project.shell("ls -A ~/outside") == "kept");
}

TEST_CASE("a base comes from the engine's image, and its jobs have container actions") {
    if (!has_engine() || !has_sandbox()) return;
    WithEngine<> project(GENERATE(Setting::sandbox, Setting::users_sandbox));
    const Done done = project.run(with_steps(R"(
        - run: echo given > file
        - {uses: 'docker://ciorch-test/busybox', with: {args: sh -c "mkdir made; cp file made/"}}
        - run: grep given made/file && test "$USER" = runner
    )"),
                                  {"--base", "ciorch-test/glibc"});
    CHECK_EXIT(done, 0);
    CHECK(project.remains().empty());
}

TEST_CASE("a base's tool cache keeps what a step has completed, as that step left it") {
    if (!can_have_small_base()) return;
    const WithBase project;
    const auto run = [&](const std::string& steps, const std::string& keys = "") {
        return project.run(with_jobs(fmt::format("job: {{runs-on: ubuntu-latest, {} steps: [{}]}}", keys, steps)));
    };
    const auto install = [](const std::string& tool, const std::string& end = "") {
        return fmt::format(
            "run: 'cd $RUNNER_TOOL_CACHE; mkdir -p {0}/1/x64; echo first > {0}/1/x64/f; touch {0}/1/x64.complete; {1}'",
            tool, end);
    };
    const std::string spoil = "run: echo spoilt > $RUNNER_TOOL_CACHE/good/1/x64/f";
    CHECK_EXIT(run(install("good") + ", " + spoil + ", run: mkdir -p $RUNNER_TOOL_CACHE/unfinished/1/x64"), 0);
    CHECK_EXIT(run(spoil + ", " + install("failed", "false")), 1);
    CHECK_EXIT(run("run: sudo rm -r $RUNNER_TOOL_CACHE"), 0);
    CHECK_EXIT(run(install("untrusted"), "cache-mode: read,"), 0);
    CHECK_EXIT(run(R"sh(run: 'cd /opt/hostedtoolcache; test "$(ls) $(cat good/1/x64/f)" = "good first"')sh"), 0);
    project.shell("git init -q; git remote add origin https://example.invalid/other/repository");
    CHECK_EXIT(run(R"sh(run: 'test -z "$(ls $RUNNER_TOOL_CACHE)"')sh"), 0);
}

TEST_CASE("a base has the user's proxies, certificates and mirrors, and not their tokens") {
    if (!can_have_small_base()) return;
    WithBase project;
    project.shell(R"sh(
        mkdir -p ~/.config/pip ~/.cargo; echo 'private authority' > ~/ca.pem
        printf '[global]\r\nindex-url = https://pip.invalid\r\ncache-dir = /secret\r\n' > ~/.config/pip/pip.conf
        printf '@lab:registry=https://npm.invalid\n//npm.invalid/:_authToken=secret\n' > ~/.npmrc
        printf '[registries.lab]\nindex = "https://cargo.invalid"\ntoken = "secret"\n' > ~/.cargo/config.toml
    )sh");
    project.env().insert(
        {{"https_proxy", "http://proxy.invalid"}, {"SSL_CERT_FILE", project.home() / "ca.pem"}, {"GOPROXY", "go"}});
    CHECK_EXIT(project.run(with_steps(R"sh(
        - run: |
            test "$https_proxy $GOPROXY" = 'http://proxy.invalid go'
            grep 'private authority' "$SSL_CERT_FILE" "$NODE_EXTRA_CA_CERTS"
            cat ~/.config/pip/pip.conf ~/.npmrc ~/.cargo/config.toml > "$OUT/mirrors"
    )sh")),
               0);
    CHECK(project.read("mirrors") ==
          "[global]\nindex-url = https://pip.invalid\n@lab:registry=https://npm.invalid\n[registries.lab]\nindex = "
          "\"https://cargo.invalid\"");
}

TEST_CASE("a job in a base gets the GPUs' driver when it has a GPU") {
    if (!can_have_small_base()) return;
    WithBase project;
    project.shell(fmt::format("mkdir ~/driver; cp -L {}/*.so.1 ~/driver; echo cuda > ~/driver/libcuda.so.1",
                              shell_quoted(CIORCH_FAKE_NVML)));
    project.env()["LD_LIBRARY_PATH"] = project.home() / "driver";
    CHECK_EXIT(project.run(with_jobs(R"(
        with: {runs-on: [ubuntu-latest, gpu=1], steps: [run: 'grep cuda /usr/lib/libcuda.so.1; test $CUDA_VISIBLE_DEVICES = MIG-dddd-4']}
        without: {runs-on: ubuntu-latest, steps: [run: 'test ! -e /usr/lib/libcuda.so.1; test -z "$CUDA_VISIBLE_DEVICES"']}
    )")),
               0);
}

TEST_CASE("a base has conda environments, and takes the catalogue's tools from conda once") {
    if (!can_have_small_base() || !has_program("micromamba")) return;
    const WithBase<CondaProject> project;
    project.publish("powershell", "7.5", R"(printf '#!/bin/sh\necho "pwsh $*"\n' > bin/pwsh; chmod +x bin/pwsh)");
    const std::string workflow = with_jobs(R"sh(
        job:
          runs-on: ubuntu-latest
          conda: {packages: [tool]}
          steps:
            - run: tool; command -v pwsh; test -z "$(command -v php)"; test "$(pwsh 'a b' c)" = 'pwsh a b c'
            - run: mvn
    )sh");
    const Done first = project.run(workflow);
    INFO(first.all());
    CHECK(first.steps() == "success failure");
    CHECK_THAT(first.output, has("the base's distribution has no mvn, and conda cannot provide it"));
    CHECK(count_builds(first.output) == 3);
    CHECK(count_builds(project.run(workflow).output) == 1);
    CHECK(project.ciorch({"shell", "last", "job", "--", "pwsh", "again"}).output == "pwsh again\n");
}

TEST_CASE("no program is in the catalogue twice, and each can come from somewhere") {
    for (const environment::Tool& tool : environment::tool_catalogue()) {
        CHECK_FALSE((tool.apt.empty() && tool.conda.empty() && tool.installer.empty()));
        for (const auto& program : tool.programs) CHECK(environment::find_tool(program) == &tool);
    }
}

TEST_CASE("no path leads out of a root file system, whatever its links") {
    const os::TemporaryFolder root(std::filesystem::temp_directory_path(), "ciorch-test-");
    os::make_folders(root.path() / "a/b");
    for (const auto& [name, target] :
         {std::pair{"top", "/"}, {"up", "../../.."}, {"a/far", "/a/b"}, {"a/b/near", ".."}})
        std::filesystem::create_symlink(target, root.path() / name);
    CHECK(os::resolve_in(root.path(), "/up/top/a/far/near/x") == root.path() / "a/x");
    CHECK(rc::check([&] {
        const Strings names{"a", "b", "top", "up", "far", "near", "..", "."};
        Path path = "/";
        for (std::size_t count = any_below(8); count > 0; --count) path /= names[any_below(names.size())];
        RC_ASSERT(os::is_within(std::filesystem::weakly_canonical(os::resolve_in(root.path(), path)),
                                std::filesystem::canonical(root.path())));
    }));
}

TEST_CASE("a base shows a grant in its own home too, and its set-up writes to none") {
    if (!can_have_small_base()) return;
    const WithBase project;
    const std::string config = "[build]\njobs = 1\n[registries.lab]\nindex = \"https://cargo.invalid\"";
    project.shell("mkdir ~/.cargo; echo hidden > ~/.cargo/credentials.toml; echo " + shell_quoted(config) +
                  " > ~/.cargo/config.toml");
    CHECK_EXIT(
        project.run(
            with_steps(
                "- run: grep jobs ~/.cargo/config.toml; test ! -s ~/.cargo/credentials.toml; touch ~/.cargo/new"),
            {"--allow-write", project.home() / ".cargo", "--allow-read", "/opt", "--allow-read", "/usr/local",
             "--allow-read", "/etc/hosts"}),
        0);
    CHECK(project.shell("cat ~/.cargo/config.toml ~/.cargo/new") == config);
}

TEST_CASE("a base's workspace is open to its other users whatever the caller's umask") {
    if (!can_have_small_base()) return;
    const WithBase project;
    project.write("w.yml", with_steps(R"(- run: stat -c 'mode %a' .. . "$RUNNER_TEMP")"));
    CHECK(count_lines_with(project.shell(R"(umask 077; "$CIORCH" run w.yml)"), "mode 755") == 3);
}

TEST_CASE("the catalogue's Rust gives way to a toolchain that is named, and its Go calls C") {
    if (!can_have_small_base() || !has_program("micromamba")) return;
    const WithBase<CondaProject> project;
    project.publish("rust", "1.90", R"(printf '#!/bin/sh\necho conda\n' > bin/cargo; chmod +x bin/cargo)");
    project.publish("go-nocgo", "1.25", R"(printf '#!/bin/sh\necho $CGO_ENABLED $CC\n' > bin/go; chmod +x bin/go)");
    CHECK_EXIT(project.run(with_steps(R"sh(
        - run: |
            test "$(go), $(CGO_ENABLED=0 go), $(cargo build)" = '1 gcc, 0 gcc, conda'
            # In place of the download of rustup's installer.
            cat > /usr/local/bin/curl << 'END'
            #!/bin/sh
            echo 'mkdir -p ~/.cargo/bin; for name in rustup cargo; do printf "#!/bin/sh\necho rustup\n" > ~/.cargo/bin/$name; done; chmod +x ~/.cargo/bin/*' > rustup-init
            END
            chmod +x /usr/local/bin/curl; mkdir inner; touch rust-toolchain.toml; cd inner
            test "$(cargo build)" = rustup
    )sh")),
               0);
}

TEST_CASE("a tool from conda finds the Java that came with it") {
    if (!can_have_small_base() || !has_program("micromamba")) return;
    const WithBase<CondaProject> project;
    project.publish(
        "maven", "3.9",
        R"(mkdir -p lib/jvm; echo found > lib/jvm/release; printf '#!/bin/sh\ncat "$JAVA_HOME/release"\n' > bin/mvn; chmod +x bin/mvn)");
    CHECK_EXIT(project.run(with_steps("- run: mvn | grep found")), 0);
}
