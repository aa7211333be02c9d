#pragma once

#include <libpq-fe.h>

#include "ciorch/os/shared_library.hpp"

namespace ciorch::store {

/// The functions of libpq, which is loaded at its first use, since only some servers need it.
struct Libpq {
    /// Throws Error.
    static const Libpq& get();

    os::SharedLibrary library{"libpq.so.5"};
// NOLINTBEGIN(bugprone-macro-parentheses): it declares a member of that name
#define CIORCH_PQ_FUNCTION(name) \
    std::add_pointer_t<decltype(PQ##name)> name = library.find<decltype(PQ##name)>("PQ" #name)
    CIORCH_PQ_FUNCTION(conninfoParse);
    CIORCH_PQ_FUNCTION(conninfoFree);
    CIORCH_PQ_FUNCTION(connectdbParams);
    CIORCH_PQ_FUNCTION(finish);
    CIORCH_PQ_FUNCTION(status);
    CIORCH_PQ_FUNCTION(serverVersion);
    CIORCH_PQ_FUNCTION(parameterStatus);
    CIORCH_PQ_FUNCTION(errorMessage);
    CIORCH_PQ_FUNCTION(setNoticeProcessor);
    CIORCH_PQ_FUNCTION(setnonblocking);
    CIORCH_PQ_FUNCTION(socket);
    CIORCH_PQ_FUNCTION(enterPipelineMode);
    CIORCH_PQ_FUNCTION(exitPipelineMode);
    CIORCH_PQ_FUNCTION(pipelineSync);
    CIORCH_PQ_FUNCTION(sendQuery);
    CIORCH_PQ_FUNCTION(sendQueryParams);
    CIORCH_PQ_FUNCTION(flush);
    CIORCH_PQ_FUNCTION(consumeInput);
    CIORCH_PQ_FUNCTION(isBusy);
    CIORCH_PQ_FUNCTION(getResult);
    CIORCH_PQ_FUNCTION(resultStatus);
    CIORCH_PQ_FUNCTION(resultErrorField);
    CIORCH_PQ_FUNCTION(ntuples);
    CIORCH_PQ_FUNCTION(nfields);
    CIORCH_PQ_FUNCTION(ftype);
    CIORCH_PQ_FUNCTION(getvalue);
    CIORCH_PQ_FUNCTION(unescapeBytea);
    CIORCH_PQ_FUNCTION(freemem);
    CIORCH_PQ_FUNCTION(clear);
#undef CIORCH_PQ_FUNCTION
    // NOLINTEND(bugprone-macro-parentheses)
};

}  // namespace ciorch::store
