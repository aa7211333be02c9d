#pragma once

#include "ciorch/protocol/console.hpp"

namespace ciorch::builtin {

using protocol::add_to_path;
using protocol::info;
using protocol::report_error;
using protocol::save_state;
using protocol::set_output;
using protocol::set_variable;
using protocol::warn;

}  // namespace ciorch::builtin
