#pragma once

namespace ciorch::cli {

/// Returns the exit code.
int main(int argc, char** argv) noexcept;

}  // namespace ciorch::cli
