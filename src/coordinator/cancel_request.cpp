#include "ciorch/coordinator/cancel_request.hpp"

#include "ciorch/store/record_file.hpp"

namespace ciorch::coordinator {

void ask_to_cancel(const store::Home& home, store::RunId run, const CancelRequest& request) {
    store::write_record(home.run(run) / "cancel.json", request);
}

std::optional<CancelRequest> take_cancel_request(const store::Home& home, store::RunId run) {
    auto request = store::read_record<CancelRequest>(home.run(run) / "cancel.json");
    if (request) os::remove_tree(home.run(run) / "cancel.json");
    return request;
}

}  // namespace ciorch::coordinator
