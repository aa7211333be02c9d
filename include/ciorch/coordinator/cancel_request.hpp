#pragma once

// How another process cancels a local run: through a file in the run's folder, which its owner looks for.

#include <optional>

#include <boost/describe/class.hpp>

#include "ciorch/store/home.hpp"

namespace ciorch::coordinator {

struct CancelRequest {
    std::string reason;
    bool at_once = false;
};
BOOST_DESCRIBE_STRUCT(CancelRequest, (), (reason, at_once))

/// Throws Error.
void ask_to_cancel(const store::Home& home, store::RunId run, const CancelRequest& request);
std::optional<CancelRequest> take_cancel_request(const store::Home& home, store::RunId run);

}  // namespace ciorch::coordinator
