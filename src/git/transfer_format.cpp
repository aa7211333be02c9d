#include "transfer_format.hpp"

#include "ciorch/os/file_parts.hpp"

namespace ciorch::git {
namespace {

constexpr std::string_view transfer_magic = "ciorch shipment ";
constexpr std::string_view transfer_version = "1\n";
constexpr std::size_t largest_piece = std::size_t{1} << 20;
/// Room for half a million refs.
constexpr std::size_t largest_text = std::size_t{64} << 20;
constexpr std::size_t size_digits = 8;
constexpr std::size_t checksum_digits = 16;

}  // namespace

void refuse_damaged(std::string_view why) {
    throw Error("the snapshot transfer is damaged: {}", why);
}

TransferWriter::TransferWriter(int file) : file_(file) {
    write(fmt::format("{}{}", transfer_magic, transfer_version));
}

void TransferWriter::write(std::string_view bytes) const {
    if (!os::write_all(file_, bytes, "the snapshot transfer"))
        throw Error("cannot write the snapshot transfer: its reader is gone");
}

void TransferWriter::write_piece(std::string_view bytes) {
    checksum_.add(bytes);
    write(fmt::format("{:0{}}{}", bytes.size(), size_digits, checksum_.hex()));
    write(bytes);
}

void TransferWriter::add(std::string_view bytes) {
    for (std::size_t at = 0; at < bytes.size(); at += largest_piece) write_piece(bytes.substr(at, largest_piece));
}

void TransferWriter::add_section(std::string_view bytes) {
    add(bytes);
    end_section();
}

TransferReader::TransferReader(int file) : file_(file) {
    if (!transfer_magic.starts_with(read_up_to(transfer_magic.size())))
        throw Error("what arrived is not a snapshot transfer");
    if (read_exactly(transfer_version.size()) != transfer_version)
        throw Error("the snapshot transfer is from another version of ciorch");
}

std::string TransferReader::read_up_to(std::size_t size) {
    std::string bytes = os::read_at(file_, position_, size);
    position_ += bytes.size();
    return bytes;
}

std::string TransferReader::read_exactly(std::size_t size) {
    std::string bytes = read_up_to(size);
    if (bytes.size() < size) throw Error("the snapshot transfer is truncated");
    return bytes;
}

void TransferReader::read_section(const std::function<void(std::string_view)>& consume) {
    while (true) {
        const std::string head = read_exactly(size_digits + checksum_digits);
        const auto size = parse_count(head.substr(0, size_digits));
        if (!size || *size > largest_piece) refuse_damaged("a piece has no proper size");
        const std::string piece = read_exactly(*size);
        checksum_.add(piece);
        if (head.substr(size_digits) != checksum_.hex()) refuse_damaged("a checksum does not match");
        if (piece.empty()) return;
        consume(piece);
    }
}

std::string TransferReader::read_text() {
    std::string text;
    read_section([&](std::string_view piece) {
        if (text.size() + piece.size() > largest_text)
            throw Error("the snapshot transfer lists too many refs or files");
        text += piece;
    });
    return text;
}

void TransferReader::expect_end() {
    if (!read_up_to(1).empty()) refuse_damaged("something follows its end");
}

}  // namespace ciorch::git
