#include "action_process.hpp"

#include "ciorch/base/json_codec.hpp"
#include "ciorch/builtin/actions.hpp"
#include "ciorch/protocol/frames.hpp"

#include "launcher_process.hpp"
#include "masked_storage.hpp"
#include "reuse/job_reads.hpp"
#include "supervisor_services.hpp"

namespace ciorch::agent {
namespace {

/// The process reads the frame of the assignment, and then this.
struct ActionRequest {
    LauncherSettings settings;
    protocol::JobLayout layout;
    std::string call;
};
BOOST_DESCRIBE_STRUCT(ActionRequest, (), (settings, layout, call))

}  // namespace

std::unique_ptr<protocol::JobStorage> make_job_storage(const protocol::JobStorageFactory& factory,
                                                       const protocol::Assignment& assignment,
                                                       const JobSecrets& secrets, const Path& job_folder) {
    auto storage = mask_storage(factory(assignment), secrets);
    if (!assignment.body->reuse.is_set() && !assignment.resume.is_set()) return storage;
    return trace_reads(std::move(storage), assignment, job_folder);
}

Path file_of_added_secrets(const protocol::JobLayout& layout) {
    return environment::SupervisorFolder(layout.job_folder).root / "masked";
}

os::Pid start_action(const LauncherSettings& settings, const protocol::Assignment& assignment,
                     const protocol::JobLayout& layout, std::string call, os::Outputs outputs) {
    const std::string request = json::write(ActionRequest{settings, layout, std::move(call)});
    return os::spawn(inside_command(os::own_program_files().command, "action"), outputs,
                     protocol::frame_of(protocol::Order(assignment)) + request);
}

int run_action(const StorageResolver& resolve) {
    return builtin::run([&] {
        std::string input;
        os::read_pieces(os::standard_input, [&](std::string_view piece) { input += piece; });
        std::string_view rest = input;
        const auto order = protocol::take_order(rest);
        if (!order) throw Error("'ciorch inside' is for ciorch's own use");
        const auto& assignment = std::get<protocol::Assignment>(*order);
        const auto request = json::read<ActionRequest>(rest);

        os::SharedTexts masked(JobSecrets::most_added_bytes);
        JobSecrets secrets(assignment, masked);
        secrets.read_added_from(file_of_added_secrets(request.layout));
        const protocol::JobStorageFactory factory = resolve(request.settings.storage);
        const auto storage = make_job_storage(factory, assignment, secrets, request.layout.job_folder);
        const environment::Allocation no_containers;
        SupervisorServices services(request.settings.host, assignment, request.layout, no_containers, *storage,
                                    secrets);
        builtin::make_call(request.call, *storage, services, request.layout);
    });
}

}  // namespace ciorch::agent
