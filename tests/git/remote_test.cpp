#include <cstdlib>

#include "http_forge.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// Puts a program before all others of its name, for this process.
class StandIn {
public:
    StandIn(const Path& file, const std::string& script) : path_(os::environment_variable("PATH")) {
        os::make_folders(file.parent_path());
        os::write_file(file, "#!/bin/bash\n" + dedent(script));
        std::filesystem::permissions(file, std::filesystem::perms::owner_all);
        setenv("PATH", (file.parent_path().native() + ":" + path_).c_str(), 1);
    }
    StandIn(const StandIn&) = delete;
    StandIn& operator=(const StandIn&) = delete;
    ~StandIn() { setenv("PATH", path_.c_str(), 1); }

private:
    std::string path_;
};

}  // namespace

TEST_CASE("a mirror's credentials reach the server and nothing else") {
    if (!has_program("node")) return;
    const Origin origin;
    const std::string commit = origin.change("touch a");
    origin.shell("git clone -q --bare . ../forge/app.git");
    const HttpForge forge(origin);
    const std::string url = forge.url + "/app.git";
    const auto fetch = [&](const git::Remote& remote) { git::Repository(origin.beside("mirror"), remote).fetch(true); };
    const StandIn recorder(origin.beside("bin/git"),
                           fmt::format(R"sh(GIT_TRACE="$(dirname "$0")/trace" exec {} "$@")sh",
                                       os::find_program("git", os::environment_variable("PATH"))->native()));

    CHECK_THROWS_WITH(fetch({.url = url, .token = "wrong"}), has("refused the credentials"));
    CHECK_THROWS_WITH(fetch({.url = url}), has("asks for credentials"));
    CHECK_THROWS_WITH(fetch({.url = forge.url + "/none.git", .token = "mirror-token"}), has("not found"));
    fetch({.url = url, .token = "mirror-token\n"});
    const git::Repository mirror(origin.beside("mirror"), {.url = replace_all(url, "://", "://me:p%40ss@")});
    mirror.fetch(true);
    CHECK(!mirror.fetch_commit(std::string(40, 'a'), "refs/pull/1/head"));
    CHECK(mirror.snapshot(commit, "refs/heads/main", origin.beside("sources")).remote_url == url);
    CHECK(origin.shell("grep -c remote-http ../bin/trace") != "0");
    CHECK(origin.shell("grep -rliE 'mirror-token|p(@|%40)ss|authorization' ../bin/trace ../mirror ../sources || true")
              .empty());

    CHECK_THROWS_WITH(fetch({.url = forge.url + "/dead.git", .stall_limit = Duration(300)}), has("no answer within"));
}

TEST_CASE("a mirror trusts the authority that it is given") {
    if (!has_program("node") || !has_program("openssl")) return;
    const Origin origin;
    origin.change("true");
    origin.shell(R"(
        git clone -q --bare . ../forge/app.git; cd ../forge
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem -subj /CN=forge \
            -addext subjectAltName=IP:127.0.0.1
    )");
    const HttpForge forge(origin, "https");
    git::Remote remote{.url = forge.url + "/app.git", .token = "mirror-token"};
    CHECK_THROWS_WITH(git::Repository(origin.beside("mirror"), remote).fetch(false), has("certificate"));
    remote.ca_file = origin.beside("forge/ca.pem");
    CHECK_NOTHROW(git::Repository(origin.beside("mirror"), remote).fetch(false));
}

TEST_CASE("a checkout of a mirror pushes and gets large files and submodules with the job's token") {
    if (!has_program("node") || !has_program("git-lfs")) return;
    const Origin origin;
    const std::string commit = origin.change(R"(
        for name in deep sub; do git init -q ../$name; echo $name > ../$name/f; git -C ../$name add f; git -C ../$name commit -qm one; done
        git -C ../sub submodule -q add ../deep deep; git -C ../sub commit -qm two; git submodule -q add ../sub sub
        git lfs install > /dev/null; git lfs track '*.bin' > /dev/null; echo large > a.bin)");
    origin.shell(R"(
        for name in project sub deep; do git clone -q --bare ../$name ../forge/$name.git; done
        cp -r .git/lfs/objects ../forge/large; rm -rf ../sub ../deep
    )");
    const HttpForge forge(origin);
    const git::Repository mirror(origin.beside("mirror"), {.url = forge.url + "/project", .token = "mirror-token"});
    mirror.fetch(false);
    const git::Snapshot snapshot = mirror.snapshot(commit, "refs/heads/main", origin.state());
    git::Checkout request{.ref = "refs/heads/main", .depth = GENERATE(0U, 1U)};
    CHECK(origin.in_checkout(snapshot, request, "GIT_TERMINAL_PROMPT=0 git push origin HEAD:new || echo refused") ==
          "refused");

    request.credentials.insert(git::token_config(forge.url, "job-token"));
    CHECK(origin.in_checkout(snapshot, request, "head -c 8 a.bin; git lfs pull; cat a.bin") == "version large");
    request.lfs = true;
    request.submodules = git::Submodules::recursive;
    CHECK(origin.in_checkout(snapshot, request,
                             "cat a.bin sub/f sub/deep/f; git commit -qm pushed --allow-empty; git push -q") ==
          "large sub deep");
    mirror.fetch(false);
    CHECK(mirror.read("refs/heads/main", {}, 1)->commit.message == "pushed");
}

TEST_CASE("an SSH key is a private file with no name") {
    const Origin origin;
    const std::string commit = origin.change("true");
    const StandIn ssh(origin.out() / "ssh", R"sh(
        cd "$(dirname "$0")"; echo "$@" > arguments
        for option; do
            file=${option#*=\"}; file=${file%\"}
            case $option in
                IdentityFile=*) stat -Lc '%a %h' "$file" > modes; cat "$file" > key ;;
                UserKnownHostsFile=*) cat "$file" > hosts 2> /dev/null ;;
                git@dead.invalid) exec sleep 60 ;;
            esac
        done
        exec sh -c "${*: -1}"
    )sh");
    git::Remote remote{.url = "git@forge.invalid:" + origin.root().native(),
                       .ssh_key = "-----BEGIN\r\nsesame\r\n-----END"};
    const auto mirror = [&] { return git::Repository(origin.beside("mirror"), remote); };
    mirror().fetch(false);
    CHECK(mirror().refs() == StringMap{{"refs/heads/main", commit}});
    CHECK(os::read_file(origin.out() / "key") == "-----BEGIN\nsesame\n-----END\n");
    CHECK(origin.read("modes") == "600 0");
    CHECK_THAT(origin.read("arguments"),
               has("BatchMode=yes") && has("StrictHostKeyChecking=accept-new") && !has("sesame"));

    remote.known_hosts = "forge.invalid ssh-ed25519 AAAA";
    mirror().fetch(false);
    CHECK_THAT(origin.read("arguments"), has("StrictHostKeyChecking=yes"));
    CHECK(origin.read("hosts") == remote.known_hosts);

    remote.url = "git@dead.invalid:app";
    remote.stall_limit = Duration(300);
    CHECK_THROWS_WITH(mirror().fetch(false), has("no answer within"));
    CHECK(origin.shell("grep -rl sesame ../mirror || true").empty());
}

TEST_CASE("only an HTTP URL loses what comes before its @") {
    CHECK(git::without_credentials("https://ann:s@cret@host/a@b.git") == "https://host/a@b.git");
    CHECK(git::without_credentials("ssh://git@host/app.git") == "ssh://git@host/app.git");
    CHECK(git::without_credentials("httpd@host:app.git") == "httpd@host:app.git");
}
