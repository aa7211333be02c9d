
#include "ciorch/environment/bases.hpp"
#include "ciorch/environment/limits.hpp"

#include "../commands.hpp"
#include "../machine/machine.hpp"
#include "../terminal/terminal.hpp"

namespace ciorch::cli {
namespace {

using environment::Base;
using environment::BaseSource;
using environment::BaseStore;

environment::HostSettings settings_for_bases(const BaseOptions& options) {
    const store::Home home = store::Home::locate();
    home.create();
    return environment::HostSettings::of_this_process(folders_of(home), options.settings.machine.environments);
}

BaseSource source_named(const std::string& name) {
    const bool is_file = name != "local" && !name.starts_with("ubuntu") && os::exists(name);
    return BaseSource::parse(is_file ? os::canonical(name).native() : name);
}

/// The first that works. The others' failures are warnings.
void build_first_of(const std::vector<BaseSource>& sources, const environment::HostSettings& settings) {
    for (const BaseSource& source : sources) {
        try {
            if (const auto lack = source.lack(settings)) throw Error("{}", *lack);
            BaseStore(settings).obtain(source, true);
            return;
        } catch (const Error& error) {
            const std::string failure = fmt::format("the base {} cannot be built: {}", source.name(), error.what());
            if (&source == &sources.back()) throw Error("{}", failure);
            print_warning(failure);
        }
    }
}

}  // namespace

void list_bases(const BaseOptions& options) {
    const environment::HostSettings settings = settings_for_bases(options);
    expr::Array entries;
    std::vector<TableRow> rows{{{"NAME", "SYSTEM", "SIZE", "SUDO", "BUILT", "ADDED"}, Colour::plain}};
    for (const Base& base : BaseStore(settings).list()) {
        const std::uint64_t size = environment::space_of({base.folder}, base.has_all_ids);
        entries.emplace_back(expr::Object{{"name", base.name},
                                          {"system", base.distribution},
                                          {"folder", base.folder.native()},
                                          {"size", size},
                                          {"real_sudo", base.has_all_ids},
                                          {"built_at", format_timestamp(base.built_at)},
                                          {"added", expr::Array(base.added.begin(), base.added.end())}});
        rows.push_back({{base.name, base.distribution, format_size(size), base.has_all_ids ? "real" : "pretended",
                         format_timestamp(base.built_at), list_choices(base.added)}});
    }
    const std::string text =
        entries.empty()
            ? "There is no base yet. The first job for ubuntu-latest builds one, and so does 'ciorch base build'.\n"
            : format_table(rows);
    print(options.json ? json_text(expr::Value(entries).json()) : text);
}

void build_bases(const BaseOptions& options) {
    const environment::HostSettings settings = settings_for_bases(options);
    for (const auto& name : options.names) build_first_of({source_named(name)}, settings);
    if (!options.names.empty()) return;
    if (settings.options.base == "host")
        throw Error("the setting 'base' is host, so no job uses a base; name the base to build");
    build_first_of(environment::base_sources(settings, "ubuntu-latest"), settings);
}

void remove_bases(const BaseOptions& options) {
    if (options.names.empty() == !options.all) throw Error("name the bases to remove, or give --all");
    const environment::HostSettings settings = settings_for_bases(options);
    std::vector<Base> bases = BaseStore(settings).list();
    const Strings known = map_items(bases, &Base::name);
    Strings chosen;
    for (const auto& name : options.names) {
        if (!contains(known, chosen.emplace_back(contains(known, name) ? name : source_named(name).name())))
            throw Error("there is no base '{}'{}", name, suggest(name, known));
    }
    for (const Base& base : bases) {
        if (!options.all && !contains(chosen, base.name)) continue;
        BaseStore::remove(base);
        print(fmt::format("Removed {}.\n", printable(base.name)));
    }
    // With what is unfinished, and what is remembered of failures.
    BaseStore(settings).remove_idle(0);
}

}  // namespace ciorch::cli
