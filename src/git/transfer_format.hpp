#pragma once

// A snapshot transfer is a line that names its version, and then sections. A section is pieces, ended by an empty one,
// and each piece starts with its size and with a checksum of all pieces so far. The sections of a snapshot are its
// header, its refs, its pack, and each large file that the header lists. The snapshots of its submodules follow in the
// header's order.

#include <functional>
#include <string>

#include <boost/describe/class.hpp>

#include "ciorch/base/hash.hpp"
#include "ciorch/base/text.hpp"

namespace ciorch::git {

struct TransferHeader {
    std::string commit;
    std::string head;
    std::string remote_url;
    bool can_push = false;
    /// The commits whose parents the sender lacks.
    Strings shallow;
    Strings large_files;
    /// Their paths.
    Strings submodules;
};
BOOST_DESCRIBE_STRUCT(TransferHeader, (), (commit, head, remote_url, can_push, shallow, large_files, submodules))

class TransferWriter {
public:
    explicit TransferWriter(int file);

    void add(std::string_view bytes);
    void end_section() { write_piece({}); }
    void add_section(std::string_view bytes);

private:
    void write_piece(std::string_view bytes);
    void write(std::string_view bytes) const;

    int file_;
    Checksum checksum_;
};

/// Throws Error for a piece whose checksum is wrong, before handing it over.
class TransferReader {
public:
    explicit TransferReader(int file);

    void read_section(const std::function<void(std::string_view)>& consume);
    std::string read_text();
    void expect_end();

private:
    std::string read_up_to(std::size_t size);
    std::string read_exactly(std::size_t size);

    int file_;
    std::uint64_t position_ = 0;
    Checksum checksum_;
};

[[noreturn]] void refuse_damaged(std::string_view why);

}  // namespace ciorch::git
