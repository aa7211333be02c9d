#include "ciorch/store/logs.hpp"

#include <algorithm>

namespace ciorch::store {
namespace {

constexpr std::uint64_t kept_at_the_end = 3;

}  // namespace

std::string Log::key_of(std::uint64_t segment) const {
    return segment == 0 ? stem_ + ".log" : fmt::format("{}.more/{}", stem_, segment);
}

std::uint64_t Log::size_of(std::uint64_t segment) const {
    return blobs_->find(key_of(segment)).value_or(BlobStore::Info()).size;
}

std::set<std::uint64_t> Log::later_segments() const {
    std::set<std::uint64_t> segments;
    for (const auto& name : blobs_->list(stem_ + ".more")) segments.insert(parse_count(name).value_or(0));
    segments.erase(0);
    return segments;
}

std::uint64_t Log::size() const {
    const std::uint64_t first_size = size_of(0);
    if (first_size == 0) return 0;
    const std::set<std::uint64_t> later = later_segments();
    return later.empty() ? first_size : (*later.rbegin() * first_size) + size_of(*later.rbegin());
}

std::uint64_t Log::read(std::uint64_t offset, const std::function<void(std::string_view)>& consume,
                        std::uint64_t limit) const {
    constexpr std::uint64_t piece_size = std::uint64_t{256} << 10U;
    // Looked for first: once a later segment exists, the first is complete.
    const bool has_more = !later_segments().empty();
    const std::uint64_t first_size = size_of(0);
    while (limit > 0 && first_size > 0 && (has_more || offset < first_size)) {
        const std::uint64_t segment = offset / first_size;
        const std::uint64_t within = offset % first_size;
        const auto piece =
            blobs_->read_part(key_of(segment), within, std::min({piece_size, limit, first_size - within}));
        if (!piece) {
            const std::set<std::uint64_t> later = later_segments();
            const auto next = later.lower_bound(segment);
            if (next == later.end() || *next == segment) break;  // it is not begun, or was begun just now
            consume("\n##[warning]the log reached its cap (--max-log), and a part is dropped here\n");
            offset = *next * first_size;
            continue;
        }
        if (piece->empty()) break;
        consume(*piece);
        offset += piece->size();
        limit -= piece->size();
    }
    return offset;
}

LogGap Log::gap() const {
    const std::set<std::uint64_t> later = later_segments();
    if (later.empty() || *later.begin() == 1) return {};
    return {size_of(0), *later.begin() * size_of(0)};
}

void Log::copy_to(const Log& other) const {
    std::set<std::uint64_t> segments = later_segments();
    segments.insert(0);
    for (const std::uint64_t segment : segments) {
        if (const auto draft = blobs_->share(key_of(segment))) draft->put(other.key_of(segment));
    }
}

LogWriter::LogWriter(Log log, std::uint64_t cap)
    : log_(std::move(log)),
      segment_size_(std::max<std::uint64_t>(cap / (kept_at_the_end + 1), 1)),
      size_(log_.size()) {}

void LogWriter::write(std::uint64_t offset, std::string_view text) {
    text.remove_prefix(std::min<std::uint64_t>(size_ - std::min(offset, size_), text.size()));
    while (!text.empty()) {
        const std::uint64_t segment = size_ / segment_size_;
        const std::uint64_t filled = size_ % segment_size_;
        if (filled == 0 && segment > kept_at_the_end) log_.blobs_->remove(log_.key_of(segment - kept_at_the_end));
        if (filled == 0 || !append_) append_ = log_.blobs_->open_to_append(log_.key_of(segment));
        const std::string_view part = text.substr(0, segment_size_ - filled);
        append_(part);
        size_ += part.size();
        text.remove_prefix(part.size());
    }
}

}  // namespace ciorch::store
