#include "ciorch/base/windows_path.hpp"

#include <algorithm>
#include <cctype>

#include "ciorch/base/text.hpp"

namespace ciorch {

WindowsPath::WindowsPath(std::string text) : text_(std::move(text)) {
    std::ranges::replace(text_, '\\', '/');
    // The prefix by which Windows takes a long path.
    if (text_.starts_with("//?/UNC/")) text_.erase(2, 6);
    if (text_.starts_with("//?/")) text_.erase(0, 4);
}

std::size_t WindowsPath::root_name_size() const {
    if (text_.size() >= 2 && text_[1] == ':' && std::isalpha(static_cast<unsigned char>(text_[0])) != 0) return 2;
    if (text_.size() < 3 || !text_.starts_with("//") || text_[2] == '/') return 0;
    const std::size_t share = text_.find('/', 2);
    return share == std::string::npos ? text_.size() : std::min(text_.find('/', share + 1), text_.size());
}

std::size_t WindowsPath::root_size() const {
    return std::min(text_.find_first_not_of('/', root_name_size()), text_.size());
}

bool WindowsPath::is_absolute() const {
    return root_name_size() > 2 || (root_name_size() == 2 && root_size() > 2);
}

std::vector<std::string> WindowsPath::parts() const {
    Strings parts;
    if (root_size() > 0) parts.push_back(root_name().text_ + (root_size() > root_name_size() ? "/" : ""));
    for (std::string& name : split(std::string_view(text_).substr(root_size()), '/')) {
        if (!name.empty()) parts.push_back(std::move(name));
    }
    if (has_relative_path() && text_.ends_with('/')) parts.emplace_back();
    return parts;
}

WindowsPath WindowsPath::filename() const {
    return text_.substr(std::max(text_.rfind('/') + 1, root_size()));
}

WindowsPath WindowsPath::parent_path() const {
    std::size_t size = text_.size() - filename().text_.size();
    while (size > root_size() && text_[size - 1] == '/') --size;
    return text_.substr(0, size);
}

WindowsPath WindowsPath::extension() const {
    const std::string name = filename().text_;
    const std::size_t dot = name.rfind('.');
    return dot == std::string::npos || dot == 0 || name == ".." ? std::string() : name.substr(dot);
}

WindowsPath WindowsPath::stem() const {
    const std::string name = filename().text_;
    return name.substr(0, name.size() - extension().text_.size());
}

WindowsPath WindowsPath::lexically_normal() const {
    if (empty()) return {};
    const bool has_root_folder = root_size() > root_name_size();
    Strings names;
    bool ends_as_folder = false;
    for (const std::string& name : split(std::string_view(text_).substr(root_size()), '/')) {
        const bool goes_up = name == ".." && (names.empty() ? has_root_folder : names.back() != "..");
        ends_as_folder = goes_up || name.empty() || name == ".";
        if (goes_up && !names.empty()) names.pop_back();
        if (!ends_as_folder) names.push_back(name);
    }
    std::string text = root_name().text_ + (has_root_folder ? "/" : "") + join(names, "/");
    if (ends_as_folder && !names.empty() && names.back() != "..") text += '/';
    return text.empty() ? "." : text;
}

WindowsPath WindowsPath::lexically_relative(const WindowsPath& base) const {
    const Strings own = parts();
    const Strings others = base.parts();
    const auto [rest, other_rest] = std::ranges::mismatch(own, others, equals_ignoring_case);
    if (rest == own.begin() && (root_size() > 0 || base.root_size() > 0)) return {};
    std::ptrdiff_t levels = 0;
    for (auto name = other_rest; name != others.end(); ++name) {
        if (!name->empty() && *name != ".") levels += *name == ".." ? -1 : 1;
    }
    if (levels < 0) return {};
    if (levels == 0 && (rest == own.end() || rest->empty())) return ".";
    Strings names(static_cast<std::size_t>(levels), "..");
    names.insert(names.end(), rest, own.end());
    return join(names, "/");
}

WindowsPath::Iterator WindowsPath::begin() const {
    return Iterator(parts());
}

WindowsPath::Iterator WindowsPath::end() {
    return {};
}

WindowsPath& WindowsPath::operator/=(const WindowsPath& other) {
    if (other.root_name_size() > 0) return *this = other;
    if (other.root_size() > 0) return *this = root_name().text_ + other.text_;
    if (has_filename() || (root_name_size() > 2 && !text_.ends_with('/'))) text_ += '/';
    text_ += other.text_;
    return *this;
}

}  // namespace ciorch
