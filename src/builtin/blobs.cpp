#include "blobs.hpp"

#include <pugixml.hpp>

#include "ciorch/os/platform.hpp"

namespace ciorch::builtin {
namespace {

/// Room for Azure's 50,000 blocks.
constexpr std::size_t largest_block_list = std::size_t{16} << 20U;

net::Response stored(unsigned status) {
    return {.status = status, .headers = {{"x-ms-request-id", os::random_hex(16)}}};
}

}  // namespace

std::string Blobs::expect_upload(const std::string& name) {
    blobs_.erase(value_of(uploads_, name));
    const std::string id = uploads_[name] = os::random_hex(16);
    blobs_[id] = std::make_shared<Blob>(Blob{.takes_upload = true});
    return fmt::format("{}{}{}", base_url_, path_prefix, id);
}

Blobs::Blob& Blobs::upload_named(const std::string& name) {
    const auto found = blobs_.find(value_of(uploads_, name));
    if (found == blobs_.end()) throw Error("no such upload has begun");
    return *found->second;
}

net::Response Blobs::write_at(const std::string& name, std::uint64_t offset, const net::Request& request) {
    return receive(request, 204, [this, name, offset](os::Fd block) {
        upload_named(name).blocks[fmt::format("{:020}", offset)] = std::move(block);
    });
}

os::Fd Blobs::take_upload(const std::string& name, double size) {
    Blob blob = std::move(upload_named(name));
    blobs_.erase(uploads_.extract(name).mapped());
    if (!blob.file) {
        blob.file = storage_.new_file();
        for (const auto& [offset, block] : blob.blocks) {
            if (parse_count(offset) != os::size_of(blob.file.get())) throw Error("the upload is not complete");
            os::copy_content(block.get(), blob.file.get(), "the upload");
        }
    }
    if (const auto received = os::size_of(blob.file.get()); static_cast<double>(received) != size) {
        throw Error("the upload has {} bytes, not {}", received, size);
    }
    return std::move(blob.file);
}

std::string Blobs::offer(os::Fd file, StringMap headers) {
    const std::string id = os::random_hex(16);
    blobs_[id] = std::make_shared<Blob>(Blob{std::move(file), std::move(headers)});
    return fmt::format("{}{}{}", base_url_, path_prefix, id);
}

net::Response Blobs::receive(const net::Request& request, unsigned status, std::function<void(os::Fd)> keep) {
    return net::read_into(storage_.new_file(), request, std::numeric_limits<std::uint64_t>::max(),
                          [status, keep = std::move(keep)](os::Fd file) {
                              keep(std::move(file));
                              return stored(status);
                          });
}

os::Fd Blobs::assemble(Blob& blob, const std::string& block_list) {
    pugi::xml_document document;
    if (!document.load_buffer(block_list.data(), block_list.size())) throw Error("the block list is not XML");
    os::Fd file = storage_.new_file();
    for (const pugi::xml_node& item : document.child("BlockList").children()) {
        const auto block = blob.blocks.extract(item.child_value());
        if (!block) throw Error("the block '{}' was not uploaded", item.child_value());
        os::copy_content(block.mapped().get(), file.get(), "the upload");
    }
    return file;
}

net::Response Blobs::handle(const net::Request& request) {
    const auto found = blobs_.find(request.path.substr(path_prefix.size()));
    if (found == blobs_.end()) return {.status = 404};
    const std::shared_ptr<Blob> blob = found->second;
    if (!blob->takes_upload && (request.method == "GET" || request.method == "HEAD")) {
        return {.headers = blob->headers, .file = os::duplicate(blob->file.get())};
    }
    if (!blob->takes_upload || request.method != "PUT") return {.status = 405};
    const std::string part = value_of(request.query, "comp");
    if (part == "blocklist") {
        return net::read_text(request, largest_block_list, [this, blob](const std::string& block_list) {
            blob->file = assemble(*blob, block_list);
            return stored(201);
        });
    }
    return receive(request, 201, [blob, part, id = value_of(request.query, "blockid")](os::Fd file) {
        (part == "block" ? blob->blocks[id] : blob->file) = std::move(file);
    });
}

}  // namespace ciorch::builtin
