#include <algorithm>

#include <boost/describe/class.hpp>

#include "ciorch/base/json_codec.hpp"
#include "ciorch/builtin/actions.hpp"
#include "ciorch/builtin/conda.hpp"
#include "ciorch/builtin/services.hpp"

#include "entries.hpp"

namespace ciorch::builtin {
namespace {

/// An entry with the plain members of its Invocation.
struct CallDescription {
    std::size_t entry = 0;
    std::string ref;
    expr::Value inputs;
    expr::Value github;
    StringMap state;
    StringMap env;
    Path workspace;
    Path temp;
};
BOOST_DESCRIBE_STRUCT(CallDescription, (), (entry, ref, inputs, github, state, env, workspace, temp))

/// Both ends are the same program, so an entry's place here names it.
std::vector<Entry> all_entries() {
    std::vector<Entry> entries{provide_repository, renew_token,        serve_toolkit,
                               activate_job_conda, provide_base_conda, provide_node};
    for (const Builtin& each : all_actions()) entries.insert(entries.end(), {each.main, each.post, each.precondition});
    return entries;
}

}  // namespace

std::string describe_call(Entry entry, const Invocation& call) {
    const std::vector<Entry> entries = all_entries();
    const auto place = static_cast<std::size_t>(std::ranges::find(entries, entry) - entries.begin());
    return json::write(
        CallDescription{place, call.ref, call.inputs, call.github, call.state, call.env, call.workspace, call.temp});
}

void make_call(std::string_view description, protocol::JobStorage& storage, HostServices& host_services,
               const protocol::JobLayout& layout) {
    const auto call = json::read<CallDescription>(description);
    all_entries().at(call.entry)({storage, host_services, layout, call.ref, call.inputs, call.github, call.state,
                                  call.env, call.workspace, call.temp});
}

}  // namespace ciorch::builtin
