#pragma once

#include <compare>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace ciorch {

/// What Path is on Windows, where std::filesystem::path holds UTF-16. It has the members of that class which ciorch
/// uses. Its text is UTF-8 with forward slashes, so code that joins or searches paths as text works on every system.
/// A root name is a drive such as `C:`, or a share such as `//server/share`.
class WindowsPath {
public:
    class Iterator;
    using iterator = Iterator;        // NOLINT(readability-identifier-naming)
    using const_iterator = Iterator;  // NOLINT(readability-identifier-naming)

    WindowsPath() = default;
    WindowsPath(std::string text);
    WindowsPath(std::string_view text) : WindowsPath(std::string(text)) {}
    WindowsPath(const char* text) : WindowsPath(std::string(text)) {}
#ifdef _WIN32
    WindowsPath(const std::filesystem::path& path);
    operator std::filesystem::path() const;
#endif
    operator std::string() const { return text_; }

    const std::string& native() const { return text_; }
    std::string string() const { return text_; }
    const char* c_str() const { return text_.c_str(); }
    bool empty() const { return text_.empty(); }
    void clear() { text_.clear(); }

    WindowsPath root_name() const { return text_.substr(0, root_name_size()); }
    WindowsPath root_path() const { return text_.substr(0, root_size()); }
    WindowsPath relative_path() const { return text_.substr(root_size()); }
    WindowsPath parent_path() const;
    WindowsPath filename() const;
    WindowsPath stem() const;
    WindowsPath extension() const;
    bool has_relative_path() const { return root_size() < text_.size(); }
    bool has_parent_path() const { return !parent_path().empty(); }
    bool has_extension() const { return !extension().empty(); }
    bool has_filename() const { return !filename().empty(); }
    bool is_absolute() const;
    bool is_relative() const { return !is_absolute(); }

    WindowsPath lexically_normal() const;
    /// Names that differ only in the case of ASCII letters count as the same.
    WindowsPath lexically_relative(const WindowsPath& base) const;
    WindowsPath lexically_proximate(const WindowsPath& base) const {
        const WindowsPath relative = lexically_relative(base);
        return relative.empty() ? *this : relative;
    }
    WindowsPath& replace_filename(const WindowsPath& name) { return *this = parent_path() / name; }

    /// Over the root, which is one element, and then the names.
    Iterator begin() const;
    static Iterator end();

    WindowsPath& operator/=(const WindowsPath& other);
    WindowsPath& operator+=(std::string_view more) { return *this = text_ + std::string(more); }
    friend WindowsPath operator/(WindowsPath left, const WindowsPath& right) { return left /= right; }
    friend bool operator==(const WindowsPath& left, const WindowsPath& right) { return left.parts() == right.parts(); }
    friend std::strong_ordering operator<=>(const WindowsPath& left, const WindowsPath& right) {
        return left.parts() <=> right.parts();
    }

private:
    std::size_t root_name_size() const;
    std::size_t root_size() const;
    /// A trailing slash gives an empty name.
    std::vector<std::string> parts() const;

    std::string text_;
};

class WindowsPath::Iterator {
public:
    using value_type = WindowsPath;          // NOLINT(readability-identifier-naming)
    using difference_type = std::ptrdiff_t;  // NOLINT(readability-identifier-naming)

    Iterator() = default;
    explicit Iterator(const std::vector<std::string>& parts)
        : parts_(std::make_shared<std::vector<WindowsPath>>(parts.rbegin(), parts.rend())), left_(parts.size()) {}

    const WindowsPath& operator*() const { return (*parts_)[left_ - 1]; }
    const WindowsPath* operator->() const { return &**this; }
    Iterator& operator++() {
        --left_;
        return *this;
    }
    Iterator operator++(int) {
        Iterator earlier = *this;
        --left_;
        return earlier;
    }
    bool operator==(const Iterator& other) const { return left_ == other.left_; }

private:
    /// The last one first.
    std::shared_ptr<std::vector<WindowsPath>> parts_;
    std::size_t left_ = 0;
};

}  // namespace ciorch
