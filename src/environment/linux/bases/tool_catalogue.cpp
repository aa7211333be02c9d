#include "ciorch/environment/tool_catalogue.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

namespace ciorch::environment {
namespace {

Strings words(std::string_view text) {
    return split_words(text);
}

Strings with_suffix(std::string_view names, const std::string& suffix) {
    Strings all = words(names);
    for (auto& name : all) name += suffix;
    return all;
}

/// A base that ciorch fetches has these from the start.
std::vector<Tool> core_tools() {
    std::vector<Tool> tools{
        {words("python python3 pip pip3"), words("python3 python3-pip python3-venv python3-dev python-is-python3"),
         words("python pip")},
        {words("node npm npx"), words("nodejs npm"), {"nodejs"}},
        {words("gcc g++ cc c++"), {"build-essential"}},
        {words("cmake ctest cpack"), {"cmake"}, {"cmake"}},
        {{"ninja"}, {"ninja-build"}, {"ninja"}},
        {{"xz"}, {"xz-utils"}, {"xz"}},
        {{"gpg"}, {"gnupg"}, {"gnupg"}},
        // Not from conda: without a git, a checkout is made outside the base, and sooner.
        {{"git"}, {"git"}},
        {{"lsb_release"}, {"lsb-release"}},
        {words("ssh scp ssh-keygen ssh-keyscan ssh-agent ssh-add"), {"openssh-client"}, {"openssh"}},
        {words("ps pgrep pkill free"), {"procps"}},
    };
    for (const auto& name : words("curl wget jq zip unzip zstd bzip2 pipx make pkg-config file patch openssl"))
        tools.push_back({{name}, {name}, {name}});
    return tools;
}

/// `version` is empty for the distribution's own.
void add_compilers(std::vector<Tool>& tools, const std::string& version, bool has_gcc) {
    const std::string suffix = version.empty() ? "" : "-" + version;
    const auto add = [&](std::string_view programs, std::string_view apt, std::string_view conda) {
        tools.push_back({with_suffix(programs, suffix), with_suffix(apt, suffix),
                         with_suffix(conda, version.empty() ? "" : "=" + version), suffix});
    };
    if (has_gcc && !version.empty()) {
        add("gcc g++ cpp gcov gcc-ar gcc-ranlib", "g++", "gcc gxx");
        tools.back().apt_extras = {"gcc" + suffix, "cpp" + suffix, fmt::format("libstdc++{}-dev", suffix)};
    }
    if (has_gcc) add("gfortran", "gfortran", "gfortran");
    add("clang clang++", "clang", "clang clangxx");
    tools.back().conda_extras = {version.empty() ? "compiler-rt" : "compiler-rt=" + version};
    tools.back().apt_extras = {fmt::format("libclang-rt{}-dev", suffix), "clang++" + suffix};
    add("clang-format git-clang-format", "clang-format", "clang-format");
    add("clang-tidy run-clang-tidy", "clang-tidy", "clang-tools");
    add("lld ld.lld", "lld", "lld");
    add("llvm-ar llvm-ranlib llvm-cov llvm-profdata llvm-symbolizer", "llvm", "llvm-tools");
}

Tool libcxx(int version) {
    constexpr int first_with_headers_apart = 17;
    return {.apt = {fmt::format("libc++-{}-dev", version)},
            .conda = {fmt::format("libcxx{}={}", version >= first_with_headers_apart ? "-devel" : "", version)},
            .apt_extras = {fmt::format("libc++abi-{}-dev", version)},
            .files = {"include/c++/v1", "lib/libc++*"},
            .own_files = {{"lib/libc++.so", "INPUT(libc++.so.1 -lc++abi)\n"}}};
}

/// It manages its toolchains in the home folder, so each job needs its own.
constexpr const char* rustup_installer = R"sh(
    cd "$(mktemp -d)"
    curl -fsSO "${RUSTUP_UPDATE_ROOT:-https://static.rust-lang.org/rustup}/dist/$(uname -m)-unknown-linux-gnu/rustup-init"
    chmod +x rustup-init
    RUSTUP_INIT_SKIP_PATH_CHECK=yes ./rustup-init -qy --no-modify-path --profile minimal -c clippy -c rustfmt
)sh";

std::vector<Tool> all_tools() {
    std::vector<Tool> tools = core_tools();
    add_compilers(tools, "", true);
    for (int version = 9; version <= 21; ++version) {
        add_compilers(tools, std::to_string(version), version <= 15);
        tools.push_back(libcxx(version));
    }
    tools.push_back({.programs = {"rustup"}, .installer = rustup_installer});
    // The distributions' packages of these are years older than GitHub's.
    for (const auto& [programs, apt, conda] :
         {std::array{"rustc cargo rustdoc rustfmt cargo-fmt cargo-clippy clippy-driver", "", "rust"},
          {"go gofmt", "golang-go", "go-nocgo"},
          {"gh", "gh", "gh"}})
        tools.push_back({.programs = words(programs), .apt = words(apt), .conda = {conda}, .prefers_conda = true});
    for (const auto& [programs, apt, conda] :
         {std::array{"pwsh", "", "powershell"},
          {"java javac jar javadoc keytool", "default-jdk-headless", "openjdk"},
          {"mvn", "maven", "maven"},
          {"ant", "ant", "ant"},
          {"ruby gem", "ruby ruby-dev", "ruby"},
          {"php", "php-cli", ""},
          {"yarn", "", "yarn=1"},
          {"bazel", "", "bazel"},
          {"docker", "", "docker-cli"},
          {"kubectl", "", "kubernetes-client"},
          {"helm", "", "kubernetes-helm"},
          {"aws", "awscli", "awscli"},
          {"autoconf autoreconf autoheader automake aclocal libtoolize libtool m4", "autoconf automake libtool-bin m4",
           ""},
          {"add-apt-repository apt-add-repository", "software-properties-common", ""},
          {"xvfb-run Xvfb", "xvfb xauth", ""},
          {"7z 7za", "p7zip-full", "p7zip"},
          {"hg", "mercurial", "mercurial"},
          {"ip ss", "iproute2", ""},
          {"netstat ifconfig", "net-tools", ""},
          {"nc", "netcat-openbsd", ""},
          {"killall fuser pstree", "psmisc", ""},
          {"uuidgen", "uuid-runtime", ""},
          {"yq", "", "go-yq"},
          {"dig nslookup", "dnsutils", ""},
          {"psql pg_isready", "postgresql-client", "postgresql"},
          {"makeinfo", "texinfo", "texinfo"},
          {"sqlite3", "sqlite3", "sqlite"},
          {"envsubst msgfmt", "gettext", "gettext"}})
        tools.push_back({words(programs), words(apt), words(conda)});
    for (const auto& name :
         words("git-lfs gawk lsof xxd rsync bison flex swig shellcheck yamllint patchelf parallel pigz lz4 brotli "
               "tree time bc fakeroot rpm"))
        tools.push_back({{name}, {name}, {name}});
    return tools;
}

}  // namespace

const std::vector<Tool>& tool_catalogue() {
    static const std::vector<Tool> tools = all_tools();
    return tools;
}

const Tool* find_tool(std::string_view program) {
    const auto found =
        std::ranges::find_if(tool_catalogue(), [&](const Tool& tool) { return contains(tool.programs, program); });
    return found == tool_catalogue().end() ? nullptr : &*found;
}

const Tool* find_tool_of_package(std::string_view package) {
    const auto found = std::ranges::find_if(
        tool_catalogue(), [&](const Tool& tool) { return !tool.apt.empty() && tool.apt.front() == package; });
    return found == tool_catalogue().end() ? nullptr : &*found;
}

Strings core_packages() {
    Strings packages = words(
        "ca-certificates locales tzdata netbase mount python3-yaml libssl-dev zlib1g-dev libffi-dev libyaml-dev "
        "libx11-6");
    for (const Tool& tool : core_tools()) append(packages, tool.apt);
    return packages;
}

bool base_provides(std::string_view program) {
    return find_tool(program) != nullptr || contains(words("sudo service systemctl sysctl namei mount apt-key apt "
                                                           "apt-fast apt-get apt-cache apt-mark dpkg dpkg-deb "
                                                           "dpkg-query update-alternatives locale-gen perl"),
                                                     program);
}

Strings Tool::apt_packages(const Strings& available) const {
    const auto is_available = [&](const std::string& package) { return contains(available, package); };
    if (!std::ranges::all_of(apt, is_available) || apt.empty()) return {};
    Strings packages = apt;
    std::ranges::copy_if(apt_extras, std::back_inserter(packages), is_available);
    return packages;
}

}  // namespace ciorch::environment
