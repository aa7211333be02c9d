#include <array>

#include "ciorch/os/files.hpp"

#include "win32.hpp"
// After windows.h, which they need.
#include <aclapi.h>
#include <sddl.h>

namespace ciorch::os {

bool make_private(const Path& folder) {
    using LocalMemory = std::unique_ptr<void, decltype(&LocalFree)>;
    HANDLE opened = nullptr;
    if (OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &opened) == 0) return false;
    const Fd token = own_handle(opened);
    alignas(TOKEN_USER) std::array<char, sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE> user{};
    DWORD size = 0;
    wchar_t* user_id = nullptr;
    if (GetTokenInformation(opened, TokenUser, user.data(), static_cast<DWORD>(user.size()), &size) == 0 ||
        ConvertSidToStringSidW(reinterpret_cast<TOKEN_USER*>(user.data())->User.Sid, &user_id) == 0)
        return false;
    const LocalMemory held_id(user_id, LocalFree);

    // All access for the system, the administrators and this user, in all that it holds, and none that is inherited.
    const std::wstring rules = L"D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICI;FA;;;" + std::wstring(user_id) + L")";
    PSECURITY_DESCRIPTOR descriptor = nullptr;
    if (ConvertStringSecurityDescriptorToSecurityDescriptorW(rules.c_str(), SDDL_REVISION_1, &descriptor, nullptr) == 0)
        return false;
    const LocalMemory held_descriptor(descriptor, LocalFree);
    BOOL is_present = FALSE;
    BOOL is_default = FALSE;
    ACL* list = nullptr;
    GetSecurityDescriptorDacl(descriptor, &is_present, &list, &is_default);
    return SetNamedSecurityInfoW(long_path(folder).data(), SE_FILE_OBJECT,
                                 DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION, nullptr, nullptr,
                                 list, nullptr) == ERROR_SUCCESS;
}

}  // namespace ciorch::os
