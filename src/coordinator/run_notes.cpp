#include "ciorch/coordinator/run_notes.hpp"

#include "ciorch/base/hash.hpp"

namespace ciorch::coordinator {
namespace {

std::string short_hash(const std::string& text) {
    return sha256_hex(text).substr(0, 24);
}

}  // namespace

void RunNotes::write_latest_attempt(store::RunId latest) const {
    if (blobs_.find(store::run_key(run_))) blobs_.write(key_of("latest-attempt"), std::to_string(latest));
}

store::RunId RunNotes::latest_attempt() const {
    const auto latest = parse_count(blobs_.read(key_of("latest-attempt")).value_or(""));
    return latest ? static_cast<store::RunId>(*latest) : run_;
}

void RunNotes::write_pin(const std::string& name, const std::string& commit) const {
    blobs_.write(key_of("pins/" + sha256_hex(name)), commit + " " + name);
}

StringMap RunNotes::pins() const {
    StringMap pins;
    for (const std::string& name : blobs_.list(key_of("pins"))) {
        const std::string text = name.starts_with('.') ? "" : blobs_.read(key_of("pins/" + name)).value_or("");
        if (const auto space = text.find(' '); space != std::string::npos)
            pins[text.substr(space + 1)] = text.substr(0, space);
    }
    return pins;
}

std::string RunNotes::first_answer(const std::string& key, const std::function<std::string()>& answer) const {
    if (!blobs_.find(key)) {
        const os::Fd file = blobs_.new_file();
        os::write_all(file.get(), answer(), key);
        os::flush_to_disk(file.get(), key);
        blobs_.put(key, file.get());
    }
    return value_or_throw(blobs_.read(key));
}

std::string RunNotes::agree_among_shards(const std::string& cell, const std::string& subject,
                                         const std::function<std::string()>& answer) const {
    return first_answer(key_of(fmt::format("shards/{}.{}", short_hash(cell), subject)), answer);
}

void RunNotes::inherit_agreements(const RunNotes& earlier, const Strings& whole_cells) const {
    const Strings left_out = map_items(whole_cells, short_hash);
    for (const std::string& name : blobs_.list(earlier.key_of("shards"))) {
        if (name.starts_with('.') || contains(left_out, name.substr(0, name.find('.')))) continue;
        value_or_throw(blobs_.share(earlier.key_of("shards/" + name))).put(key_of("shards/" + name));
    }
}

std::vector<store::RunId> RunNotes::baselines(protocol::BaselineQuery::Purpose purpose, const std::string& question,
                                              const std::function<std::vector<store::RunId>()>& find) const {
    const std::string key = key_of(fmt::format("baselines/{}/{}", name_of(purpose), short_hash(question)));
    const auto answer = json::parse(first_answer(key, [&] { return json::write(find()); }));
    return answer ? json::decode<std::vector<store::RunId>>(*answer) : find();
}

void RunNotes::inherit_artifact_sources(const RunNotes& earlier) const {
    for (const std::string& question : blobs_.list(earlier.key_of("baselines/artifacts"))) {
        const std::string name = "baselines/artifacts/" + question;
        const std::string answer = blobs_.read(earlier.key_of(name)).value_or("[]");
        if (answer != "[]") blobs_.write(key_of(name), answer);
    }
}

std::optional<CancelRequest> RunNotes::take_cancel_request() const {
    auto request = blobs_.read_record<CancelRequest>(key_of("cancel.json"));
    if (request) blobs_.remove(key_of("cancel.json"));
    return request;
}

}  // namespace ciorch::coordinator
