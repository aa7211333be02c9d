#pragma once

#include <memory>

#include "ciorch/base/text.hpp"

namespace ciorch::os {

/// A list in memory that this process shares with those that it forks. One of them adds at a time.
class SharedTexts {
public:
    /// Only the part of `capacity` that is used takes memory.
    explicit SharedTexts(std::size_t capacity);

    /// False when it does not fit.
    [[nodiscard]] bool add(std::string_view text);
    Strings all() const;
    bool empty() const;

private:
    std::size_t capacity_;
    /// Starts with the number of bytes in use. Each text follows its own size.
    std::shared_ptr<char> memory_;
};

}  // namespace ciorch::os
