// libFuzzer's entry points. CIORCH_FUZZ_TARGET names the target, and CIORCH_FUZZ_SEEDS a folder for its samples.
#include <cstdint>
#include <cstdlib>
#include <map>

#include "ciorch/os/files.hpp"
#include "ciorch/os/platform.hpp"

#include "targets.hpp"

namespace ciorch::fuzz {
namespace {

struct Target {
    void (*run)(std::string_view input) = nullptr;
    Strings (*samples)() = nullptr;
};

Target choose_target() {
    const std::map<std::string, Target> targets{
        {"commands", {try_commands}}, {"cron", {try_cron}},         {"expression", {try_expression}},
        {"glob", {try_glob}},         {"masking", {try_masking}},   {"messages", {try_messages, sample_messages}},
        {"tables", {try_tables}},     {"workflow", {try_workflow}},
    };
    const auto chosen = targets.find(os::environment_variable("CIORCH_FUZZ_TARGET"));
    if (chosen != targets.end()) return chosen->second;
    fmt::print(stderr, "CIORCH_FUZZ_TARGET names no target; see scripts/fuzz\n");
    std::exit(2);
}

Target target;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int*, char***) {
    target = choose_target();
    const Path seeds = os::environment_variable("CIORCH_FUZZ_SEEDS");
    if (seeds.empty() || target.samples == nullptr) return 0;
    for (std::size_t number = 0; const std::string& sample : target.samples())
        os::write_file(seeds / fmt::format("sample-{}", number++), sample);
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
    target.run({reinterpret_cast<const char*>(bytes), size});
    return 0;
}
// NOLINTEND(readability-identifier-naming)

}  // namespace ciorch::fuzz
