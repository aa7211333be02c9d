#include "shipment_format.hpp"

#include "ciorch/base/json_codec.hpp"
#include "ciorch/os/files.hpp"

namespace ciorch::git {
namespace {

constexpr std::string_view shipment_name = "ciorch shipment ";
constexpr std::string_view shipment_version = "1\n";
constexpr std::size_t largest_piece = std::size_t{1} << 20;
/// Room for half a million refs.
constexpr std::size_t largest_text = std::size_t{64} << 20;
constexpr std::size_t size_digits = 8;
constexpr std::size_t checksum_digits = 16;

}  // namespace

void refuse_damaged(std::string_view why) {
    throw Error("the shipment is damaged: {}", why);
}

ShipmentWriter::ShipmentWriter(int file) : file_(file) {
    write(fmt::format("{}{}", shipment_name, shipment_version));
}

void ShipmentWriter::write(std::string_view bytes) const {
    if (!os::write_all(file_, bytes, "the shipment")) throw Error("cannot write the shipment: its reader is gone");
}

void ShipmentWriter::write_piece(std::string_view bytes) {
    checksum_.add(bytes);
    write(fmt::format("{:0{}}{}", bytes.size(), size_digits, checksum_.hex()));
    write(bytes);
}

void ShipmentWriter::add(std::string_view bytes) {
    for (std::size_t at = 0; at < bytes.size(); at += largest_piece) write_piece(bytes.substr(at, largest_piece));
}

void ShipmentWriter::add_section(std::string_view bytes) {
    add(bytes);
    end_section();
}

void ShipmentWriter::add_header(const TransferHeader& header) {
    add_section(json::write(header));
}

ShipmentReader::ShipmentReader(int file) : file_(file) {
    os::rewind(file);
    if (!shipment_name.starts_with(read_up_to(shipment_name.size()))) throw Error("what arrived is not a shipment");
    if (read_exactly(shipment_version.size()) != shipment_version)
        throw Error("the shipment is from another version of ciorch");
}

std::string ShipmentReader::read_up_to(std::size_t size) const {
    std::string bytes(size, '\0');
    std::size_t filled = 0;
    while (filled < size) {
        const auto count = os::read_some(file_, std::span(bytes).subspan(filled)).value_or(0);
        if (count == 0) break;
        filled += count;
    }
    bytes.resize(filled);
    return bytes;
}

std::string ShipmentReader::read_exactly(std::size_t size) const {
    std::string bytes = read_up_to(size);
    if (bytes.size() < size) throw Error("the shipment is truncated");
    return bytes;
}

void ShipmentReader::read_section(const std::function<void(std::string_view)>& consume) {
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

std::string ShipmentReader::read_text() {
    std::string text;
    read_section([&](std::string_view piece) {
        if (text.size() + piece.size() > largest_text) throw Error("the shipment lists too many refs or files");
        text += piece;
    });
    return text;
}

TransferHeader ShipmentReader::read_header() {
    const auto value = json::parse(read_text());
    if (!value) refuse_damaged("its header is not JSON");
    return json::decode<TransferHeader>(*value);
}

void ShipmentReader::expect_end() const {
    if (!read_up_to(1).empty()) refuse_damaged("something follows its end");
}

}  // namespace ciorch::git
