#pragma once

#include "ciorch/base/text.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::os {

/// A library that is loaded when it is needed, so that ciorch starts without it. It stays loaded.
class SharedLibrary {
public:
    explicit SharedLibrary(const char* name);

    explicit operator bool() const { return handle_ != nullptr; }

    /// Where it was found.
    Path file() const;

    /// Null when there is no such function.
    template <class Function>
    Function* find(const char* name) const {
        return reinterpret_cast<Function*>(address_of(name));
    }

private:
    void* address_of(const char* name) const;

    void* handle_;
};

/// The files that this program runs from.
struct ProgramFiles {
    Path program;
    Path loader;
    /// By the names that the loader looks for.
    std::vector<Path> libraries;
    /// Starts it again in the way that it was started, which may be through the loader.
    Strings command;
};

ProgramFiles own_program_files();

}  // namespace ciorch::os
