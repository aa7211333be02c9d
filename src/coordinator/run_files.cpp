#include "run_files.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/store/record_file.hpp"

namespace ciorch::coordinator {

void write_grant(const Path& run_folder, const Grant& grant) {
    store::write_record(run_folder / "grant.json", grant);
}

std::optional<Grant> read_grant(const Path& run_folder) {
    return store::read_record<Grant>(run_folder / "grant.json");
}

void write_latest_attempt(const store::Home& home, store::RunId first, store::RunId latest) {
    if (os::exists(home.run(first))) os::replace_file(home.run(first) / "latest-attempt", std::to_string(latest));
}

store::RunId read_latest_attempt(const store::Home& home, store::RunId first) {
    const auto latest = parse_count(os::read_file(home.run(first) / "latest-attempt").value_or(""));
    return latest ? static_cast<store::RunId>(*latest) : first;
}

void write_pin(const Path& run_folder, const std::string& name, const std::string& commit) {
    os::make_folders(run_folder / "pins");
    os::replace_file(run_folder / "pins" / sha256_hex(name), commit + " " + name);
}

StringMap read_pins(const Path& run_folder) {
    StringMap pins;
    for (const Path& file : os::list_folder(run_folder / "pins")) {
        const std::string text = file.filename().native().starts_with('.') ? "" : os::read_file(file).value_or("");
        if (const auto space = text.find(' '); space != std::string::npos)
            pins[text.substr(space + 1)] = text.substr(0, space);
    }
    return pins;
}

}  // namespace ciorch::coordinator
