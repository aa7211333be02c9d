#pragma once

#include "ciorch/base/units.hpp"
#include "ciorch/expr/value.hpp"
#include "ciorch/os/files.hpp"
#include "ciorch/settings/table.hpp"

namespace ciorch::cli {

/// A mapping in a configuration file. Each read() leaves its target alone when the key is absent. All of it throws
/// Error.
class ConfigSection {
public:
    explicit ConfigSection(const Path& file);

    void read(const settings::Setting& setting);
    void read(const std::string& key, std::string& text) { read({key, settings::Type::text, {}, &text}); }
    /// One text stands for a list of it.
    void read(const std::string& key, Strings& texts) { read({key, settings::Type::list, {}, &texts}); }
    /// Above zero.
    void read(const std::string& key, Duration& duration);
    void read_count(const std::string& key, std::uint64_t& count) { read({key, settings::Type::count, {}, &count}); }
    void read_size(const std::string& key, std::uint64_t& bytes) { read({key, settings::Type::size, {}, &bytes}); }
    void read_days(const std::string& key, double& days);
    /// The key `repositories`, as for covers_repository().
    void read_repositories(Strings& patterns);
    /// With no `/` at its end.
    void read_url(const std::string& key, std::string& url);
    /// From the file's folder. Empty when the key is absent.
    Path path(const std::string& key);
    /// Unset when the key is absent.
    std::optional<std::string> scalar(const std::string& key);
    /// The keys of all settings of that scope.
    void read_settings(settings::Scope scope, settings::MachineOptions& machine);

    /// Whether the key is `false`, where it would else be a section.
    bool is_off(const std::string& key);
    void read_section(const std::string& key, const std::function<void(ConfigSection&)>& reader);
    Strings keys() const { return members_.members().keys(); }
    /// From the file's folder.
    Path resolve(const std::string& path) const;
    /// One list for the whole file, of the files with secrets that it names.
    Strings& private_files() { return *private_files_; }
    /// Refuses the keys that nobody has asked for.
    void finish() const;
    [[noreturn]] void refuse(const std::string& key, std::string_view problem) const;

private:
    ConfigSection(Path file, std::string prefix, expr::Value members);
    const expr::Value& take(const std::string& key);
    Path file_;
    std::string prefix_;
    expr::Value members_;
    Strings known_;
    std::shared_ptr<Strings> private_files_ = std::make_shared<Strings>();
};

}  // namespace ciorch::cli
