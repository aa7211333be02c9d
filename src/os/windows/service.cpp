#include "ciorch/os/service.hpp"

#include <atomic>

#include "ciorch/os/file_parts.hpp"

#include "command_line.hpp"
#include "win32.hpp"

namespace ciorch::os {
namespace {

/// The manager's callbacks have no argument for these.
std::function<Pid()> start_service_process;
std::atomic<Pid> service_process = 0;
std::atomic<bool> is_stopping = false;
SERVICE_STATUS_HANDLE service_handle = nullptr;

void report_state(DWORD state, bool has_failed = false) {
    constexpr DWORD time_to_stop = 3'600'000;  // an agent finishes its jobs first
    SERVICE_STATUS status{
        .dwServiceType = SERVICE_WIN32_OWN_PROCESS,
        .dwCurrentState = state,
        .dwControlsAccepted = state == SERVICE_RUNNING ? DWORD{SERVICE_ACCEPT_STOP | SERVICE_ACCEPT_SHUTDOWN} : 0,
        .dwWin32ExitCode = has_failed ? DWORD{ERROR_SERVICE_SPECIFIC_ERROR} : 0,
        .dwServiceSpecificExitCode = has_failed ? DWORD{1} : 0,
        .dwWaitHint = state == SERVICE_STOP_PENDING ? time_to_stop : 0};
    SetServiceStatus(service_handle, &status);
}

DWORD WINAPI obey_manager(DWORD order, DWORD /*kind*/, void* /*data*/, void* /*context*/) {
    if (order == SERVICE_CONTROL_INTERROGATE) return NO_ERROR;
    if (order != SERVICE_CONTROL_STOP && order != SERVICE_CONTROL_SHUTDOWN) return ERROR_CALL_NOT_IMPLEMENTED;
    is_stopping = true;
    report_state(SERVICE_STOP_PENDING);
    signal_group(service_process, Signal::interrupt);
    return NO_ERROR;
}

void WINAPI run_service(DWORD /*count*/, wchar_t** /*arguments*/) {
    service_handle = RegisterServiceCtrlHandlerExW(L"", obey_manager, nullptr);
    try {
        service_process = start_service_process();
        report_state(SERVICE_RUNNING);
        const bool is_ok = wait_for(service_process).ok();
        report_state(SERVICE_STOPPED, !is_ok && !is_stopping);
    } catch (const std::exception&) {
        report_state(SERVICE_STOPPED, true);
    }
}

}  // namespace

void install_service(const std::string& name, const Strings& argv) {
    using Service = std::unique_ptr<std::remove_pointer_t<SC_HANDLE>, decltype(&CloseServiceHandle)>;
    const Service manager(OpenSCManagerW(nullptr, nullptr, SC_MANAGER_CREATE_SERVICE), CloseServiceHandle);
    if (!manager) throw_last_error("only an administrator can install a service");
    const std::wstring wide_name = to_utf16(name);
    const Service service(CreateServiceW(manager.get(), wide_name.c_str(), wide_name.c_str(), SERVICE_ALL_ACCESS,
                                         SERVICE_WIN32_OWN_PROCESS, SERVICE_AUTO_START, SERVICE_ERROR_NORMAL,
                                         to_utf16(command_line_of({argv}).text).c_str(), nullptr, nullptr, nullptr,
                                         (L"NT SERVICE\\" + wide_name).c_str(), nullptr),
                          CloseServiceHandle);
    if (!service) throw_last_error("cannot install the service " + name);
    SC_ACTION restart{SC_ACTION_RESTART, 10'000};
    SERVICE_FAILURE_ACTIONSW actions{.dwResetPeriod = 3600, .cActions = 1, .lpsaActions = &restart};
    SERVICE_FAILURE_ACTIONS_FLAG also_for_errors{TRUE};
    ChangeServiceConfig2W(service.get(), SERVICE_CONFIG_FAILURE_ACTIONS, &actions);
    ChangeServiceConfig2W(service.get(), SERVICE_CONFIG_FAILURE_ACTIONS_FLAG, &also_for_errors);
    // The manager starts one service at a time.
    for (int seconds = 0; StartServiceW(service.get(), 0, nullptr) == 0; ++seconds) {
        if (GetLastError() != ERROR_SERVICE_DATABASE_LOCKED || seconds == 60)
            throw_last_error(fmt::format("the service {} is installed, and does not start", name));
        Sleep(1000);
    }
}

void run_as_service(const Command& command, const Path& log) {
    start_service_process = [command, log] {
        const Fd file = open_to_append(log);
        return spawn(command, {file.get(), file.get()});
    };
    std::wstring any_name;
    const SERVICE_TABLE_ENTRYW services[] = {{any_name.data(), run_service}, {}};
    if (StartServiceCtrlDispatcherW(services) == 0)
        throw Error("--service is for Windows' service manager; --install-service sets that up");
}

}  // namespace ciorch::os
