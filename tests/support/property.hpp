#pragma once

#include <string>

#include <rapidcheck.h>

#include "support/catch.hpp"

/// Text over a small alphabet, so that pieces of it meet and overlap often.
inline rc::Gen<std::string> text_over(const std::string& alphabet) {
    return rc::gen::container<std::string>(rc::gen::elementOf(alphabet));
}

inline std::size_t any_below(std::size_t end) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, end));
}
