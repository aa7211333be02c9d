#include "job_reuse.hpp"

#include "ciorch/base/hash.hpp"
#include "ciorch/base/json_codec.hpp"
#include "ciorch/environment/pod.hpp"
#include "ciorch/environment/read_log.hpp"

#include "job_inputs.hpp"
#include "job_reads.hpp"
#include "machine_fingerprint.hpp"

namespace ciorch::agent {
namespace {

[[noreturn]] void refuse_changes(std::int64_t run, Strings names) {
    constexpr std::size_t most_names = 10;
    if (const std::size_t count = names.size(); count > most_names) {
        names.resize(most_names);
        names.push_back(fmt::format("and {} more", count - most_names));
    }
    throw Error("since run {}, this has changed: {}", run, join(names, "; "));
}

}  // namespace

StringMap versions_of(const JobContext& job) {
    constexpr std::size_t id_length = 12;
    StringMap versions;
    if (const auto& base = job.host_services.base)
        versions["the base"] = base->distribution + " " + sha256_hex(join(base->layers, " ")).substr(0, id_length);
    for (const auto& [name, id] : job.needs.empty() ? StringMap() : job.host_services.containers.image_ids())
        versions["the image " + job.log.masked(name)] = id.substr(id.find(':') + 1, id_length);
    return versions;
}

void JobReuse::find_inputs() {
    if (environment::Pod::own()) throw Error("the exact image of a pod is not known");
    if (job_.needs.has_container() && apptainer_for(job_)) throw Error("Apptainer does not report the id of an image");
    StringMap inputs = definition_inputs(job_.assignment);
    inputs.merge(file_inputs(job_.assignment, job_.runner_context.storage.source()));
    if (!job_.needs.empty()) {
        job_.log.setup().perform("Look up the images", [&] {
            job_.host_services.containers.obtain_images(job_.needs, [&] { return job_.host_services.source_files(); });
            return Json();
        });
    }
    versions_ = versions_of(job_);
    for (const auto& [name, version] : versions_) {
        if (version.empty()) throw Error("the container engine does not report the id of {}", name);
        inputs[name] = version;
    }
    const bool uses_machine = !job_.host_services.base && !job_.needs.has_container();
    inputs["the machine or its packages"] =
        uses_machine ? machine_fingerprint(job_.settings.variables) : job_.settings.architecture;
    inputs["the GPUs or their driver"] = gpu_fingerprint(job_.assignment);
    inputs_ = std::move(inputs);
    outcome_.key = sha256_hex(json::write(inputs_));
}

protocol::JobResult JobReuse::reuse_earlier() {
    if (!job_.assignment.reuse_refusal.empty()) throw Error("{}", job_.assignment.reuse_refusal);
    protocol::JobStorage& storage = job_.runner_context.storage;
    const auto earlier = storage.find_result(outcome_.key);
    if (!earlier) throw Error("it has no earlier result in a trusted run");
    if (Strings names = differing_names(earlier->record.inputs, inputs_);
        !names.empty() && !earlier->record.inputs.empty())
        refuse_changes(earlier->run, std::move(names));
    if (!earlier->record.obstacle.empty()) throw Error("in run {}, {}", earlier->run, earlier->record.obstacle);
    if (Strings names = ask_again(*earlier, storage, job_.host_services.conda, job_.layout.job_folder); !names.empty())
        refuse_changes(earlier->run, std::move(names));
    protocol::ReusedResult reused = storage.reuse_result(outcome_.key, earlier->run);
    outcome_.run = reused.result.reuse.run;
    for (const auto& [question, answer] : environment::ReadLog(job_.layout.job_folder).reads()) {
        const auto asked = json::read<Strings>(question);
        if (asked.at(0) != "baseline" || !reused.result.reports) continue;
        for (protocol::TableSummary& table : reused.result.reports->tables) {
            if (table.name == json::read<protocol::BaselineQuery>(asked.at(1)).table && answer != "0")
                table.baseline = static_cast<std::int64_t>(value_or_throw(parse_count(answer)));
        }
    }
    report(reused);
    return std::move(reused.result);
}

void JobReuse::report(const protocol::ReusedResult& reused) const {
    const std::string name = fmt::format("Reuse the result of run {}", outcome_.run);
    const std::string text =
        fmt::format("##[step]{}\nThe job has not run, since nothing that it depends on has changed.\n", name);
    const Timestamp now = timestamp_now();
    job_.agent.send(protocol::LogChunk{text});
    job_.agent.send(
        protocol::StepReport{0, "", name, Conclusion::success, Conclusion::success, now, now, reused.summary});
    for (const protocol::Annotation& annotation : reused.annotations) job_.agent.send(annotation);
}

std::optional<protocol::JobResult> JobReuse::take_earlier_result() {
    const environment::ReadLog reads(job_.layout.job_folder);
    reads.begin();
    try {
        find_inputs();
        return reuse_earlier();
    } catch (const Error& error) {
        if (job_.log.is_cancelled()) throw;
        outcome_.refusal = printable(job_.log.masked(error.what()));
    }
    const std::string sentence = "the job is not reused: " + outcome_.refusal;
    if (outcome_.key.empty()) {
        job_.log.warn(sentence);
    } else {
        const std::string line = "T" + sentence.substr(1) + "\n";
        job_.agent.send(protocol::LogChunk{line});
    }
    reads.begin();
    return std::nullopt;
}

void JobReuse::record(protocol::JobResult& result) {
    result.reuse = outcome_;
    if (!job_.assignment.is_trusted) result.reuse.key.clear();
    // Only the coordinator can tell a timeout, which ends the reuse of earlier results, from a cancel.
    if (result.reuse.key.empty() || result.conclusion == Conclusion::cancelled) return;
    try {
        protocol::JobStorage& storage = job_.runner_context.storage;
        const environment::ReadLog reads(job_.layout.job_folder);
        protocol::ReuseRecord record{.inputs = inputs_, .reads = reads.reads(), .obstacle = reads.obstacle()};
        const auto is_own = [&](const protocol::Artifact& each) { return each.cell == job_.assignment.cell; };
        record.artifacts = protocol::fingerprints_of(filter_items(storage.artifacts({}, {}), is_own));
        if (result.versions != versions_) record.obstacle = "an image has changed while it started";
        for (const auto& [question, answer] : record.reads) {
            if (job_.log.masked(question) != question)
                record.obstacle = "it has asked for something whose name holds a secret";
        }
        if (!record.obstacle.empty()) record.reads.clear();
        const os::Fd file = storage.new_file();
        os::write_all(file.get(), json::write(record), "the job's inputs");
        storage.save_report(protocol::ReportKind::reuse, file.get());
    } catch (const Error& error) {
        // A failure keeps its key, so that no earlier success is reused after it.
        if (result.conclusion == Conclusion::success) result.reuse.key.clear();
        job_.log.warn(fmt::format("the result cannot be reused later: {}", error.what()));
    }
}

}  // namespace ciorch::agent
