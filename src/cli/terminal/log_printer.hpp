#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace ciorch::cli {

/// A line of a stored log as people read it: `##[error]x` is `error: x`, and so on.
std::string readable_line(std::string_view line);

/// Prints logs that arrive in pieces, every line behind its cell's prefix.
class LogPrinter {
public:
    /// `writer` tells the cells apart.
    void write(const void* writer, std::string_view prefix, std::string_view text);
    /// Ends a line that is open.
    void finish();
    bool has_reader() const { return has_reader_; }

private:
    void flush();

    std::string buffer_;
    const void* open_line_ = nullptr;
    /// Starts of lines that are too short to tell whether they have a marker.
    std::map<const void*, std::pair<std::string, std::string>> undecided_;
    bool has_reader_ = true;
    /// The writers whose text has ended in a CR. Each state of a progress bar is printed as a line.
    std::set<const void*> after_return_;
};

}  // namespace ciorch::cli
