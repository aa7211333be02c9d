#include "support/team.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// Its server's `git merge-tree` fails with what $OUT/error-text holds, while there is such a file.
class TeamWithFailingMerges : public Team {
public:
    TeamWithFailingMerges() {
        shell(R"sh(
            mkdir ~/bin
            printf '#!/bin/sh\n[ "$1" != merge-tree ] || ! cat "%s" >&2 || exit 128\nexec %s "$@"\n' \
                "$OUT/error-text" "$(command -v git)" > ~/bin/git
            chmod +x ~/bin/git
        )sh");
        env()["PATH"] = (home() / "bin").native() + ":" + env()["PATH"];
        start_server();
        add_repository();
        workflow("on: pull_request\njobs: {job: {runs-on: linux, steps: [run: 'true']}}");
        push_quietly();
    }
};

}  // namespace

TEST_CASE("a pull request waits out a full disk that stops its merge") {
    const TeamWithFailingMerges team;
    os::write_file(team.out() / "error-text", "error: unable to create temporary file: No space left on device\n");
    const Running mender = team.start_program({"sh", "-c", R"(
        until "$CIORCH" repo list | grep -q 'No space left'; do sleep 0.1; done; rm "$OUT/error-text"
    )"});
    CHECK_EXIT(team.await_run(run_of(team.propose(1))), 0);
}

TEST_CASE("a git that is too old to merge is named") {
    const TeamWithFailingMerges team;
    os::write_file(team.out() / "error-text", "fatal: unknown rev --write-tree\n");
    CHECK_THAT(reasons_of(team.propose(1)), has("needs git 2.38"));
}

TEST_CASE("a workflow that is a symbolic link is named in the delivery") {
    Team team;
    team.start_server();
    team.add_repository();
    team.workflow(with_steps("- run: 'true'"));
    team.shell("ln -s ci.yml .github/workflows/linked.yml");
    const expr::Value delivery = team.push();
    CHECK_THAT(reasons_of(delivery), has("symbolic link"));
    CHECK_EXIT(team.await_run(run_of(delivery, "ci.yml")), 0);
}

TEST_CASE("an SSH key with a passphrase is refused when it is given") {
    if (!has_program("ssh-keygen")) return;
    Team team;
    team.start_server();
    team.add_repository();
    const std::string kind = GENERATE("-t ed25519", "-t ecdsa -m PEM", "-t ecdsa -m PKCS8");
    team.shell(
        fmt::format("ssh-keygen -q {0} -a 1 -N '' -f ~/open; ssh-keygen -q {0} -a 1 -N sesame -f ~/locked", kind));
    const auto give = [&](const char* name) {
        return team.ciorch({"repo", "set", Team::repository, "--ssh-key-file", team.home() / name});
    };
    CHECK_EXIT(give("open"), 0);
    CHECK_THAT(give("locked").errors, has("has a passphrase"));
    CHECK_THAT(give("open.pub").errors, has("not a private one"));
}
