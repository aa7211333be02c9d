#pragma once

namespace ciorch::cli {

/// Returns the exit code.
int main(int argc, char** argv, const char* version) noexcept;

}  // namespace ciorch::cli
