#include <cstdlib>

#include "origin.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// `git http-backend` and LFS downloads for the repositories in a folder, behind basic authentication.
constexpr const char* forge_program = R"js(
const fs = require('fs'), {spawn} = require('child_process');
const [root, portFile, scheme] = process.argv.slice(1);
const logins = ['x-access-token:mirror-token', 'x-access-token:job-token', 'me:p@ss'].map(l => `basic ${btoa(l)}`);
const tls = scheme === 'https' ? {key: fs.readFileSync(`${root}/key.pem`), cert: fs.readFileSync(`${root}/ca.pem`)} : {};
require(scheme).createServer(tls, async (request, response) => {
  const {authorization, host} = request.headers, [path, query = ''] = request.url.split('?');
  if (path.startsWith('/dead')) return;
  if (!logins.includes(authorization)) return response.writeHead(401, {'WWW-Authenticate': 'Basic realm="git"'}).end();
  const pieces = [];
  for await (const piece of request) pieces.push(piece);
  const body = Buffer.concat(pieces);
  if (path.startsWith('/large/')) return response.end(fs.readFileSync(root + path));
  if (path.endsWith('/locks/verify')) return response.writeHead(404).end();
  if (path.endsWith('.git/info/lfs/objects/batch')) {
    const href = id => `http://${host}/large/${id.slice(0, 2)}/${id.slice(2, 4)}/${id}`;
    const objects = JSON.parse(body).objects.map(o => ({...o, actions: {download: {href: href(o.oid)}}}));
    return response.writeHead(200, {'Content-Type': 'application/vnd.git-lfs+json'}).end(JSON.stringify({objects}));
  }
  const backend = spawn('git', ['http-backend'], {env: {...process.env, GIT_PROJECT_ROOT: root, GIT_HTTP_EXPORT_ALL: '1',
    PATH_INFO: path, QUERY_STRING: query, REQUEST_METHOD: request.method, REMOTE_USER: 'user',
    CONTENT_TYPE: request.headers['content-type'], GIT_PROTOCOL: request.headers['git-protocol'],
    HTTP_CONTENT_ENCODING: request.headers['content-encoding']}});
  backend.stdin.on('error', () => {}).end(body);
  const parts = [];
  for await (const part of backend.stdout) parts.push(part);
  const answer = Buffer.concat(parts), end = answer.indexOf('\r\n\r\n');
  const headers = Object.fromEntries(answer.subarray(0, end).toString().split('\r\n').map(line => line.split(': ')));
  response.writeHead(parseInt(headers.Status ?? '200'), headers).end(answer.subarray(end + 4));
}).listen(0, '127.0.0.1', function () { fs.writeFileSync(portFile, `${this.address().port}`); });
)js";

struct Forge {
    explicit Forge(const Origin& origin, const std::string& scheme = "http")
        : server(origin.start_program(
              {"node", "-e", forge_program, origin.beside("forge"), origin.out() / "port", scheme})),
          url(scheme + "://127.0.0.1:" + origin.await("port")) {}

    Running server;
    std::string url;
};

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
    const Forge forge(origin);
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
    const Forge forge(origin, "https");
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
    const Forge forge(origin);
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
