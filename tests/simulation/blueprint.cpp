#include "blueprint.hpp"

namespace ciorch::simulation {
namespace {

Group draw_group(Dice& dice) {
    if (!dice.one_in(5)) return {};
    return {dice.any_of<std::string>({"left", "right"}),
            dice.any_of<std::string>({"", ", cancel-in-progress: true", ", queue: max"})};
}

void draw_matrix(Dice& dice, JobBlueprint& job) {
    const std::size_t shape = dice.below(6);
    if (shape < 2) {
        job.matrix = "a: [1, 2]";
        job.combinations = {"/a=1", "/a=2"};
    } else if (shape == 2 && dice.one_in(2)) {
        job.matrix = "a: [1, 2, 3]";
        job.combinations = {"/a=1", "/a=2", "/a=3"};
    } else if (shape == 2) {
        job.matrix = "a: [1, 2], b: [1, 2]";
        job.combinations = {"/a=1,b=1", "/a=1,b=2", "/a=2,b=1", "/a=2,b=2"};
    }
    job.fails_fast = dice.one_in(2);
    if (dice.one_in(3)) job.max_parallel = 1 + dice.below(2);
}

void draw_work(Dice& dice, JobBlueprint& job) {
    job.label = dice.one_in(40) ? impossible_label : dice.any_of<std::string>({"linux", "linux", "linux", "rare"});
    if (dice.one_in(2))
        job.resources = {
            .gpus = dice.below(3), .cpus = dice.below(4), .memory = dice.below(3) << 30U, .exclusive = dice.one_in(6)};
    if (dice.one_in(3)) job.retry = 1 + dice.below(2);
    job.continues_on_error = dice.one_in(8);
    job.has_short_timeout = dice.one_in(8);
    if (dice.one_in(8)) job.environment = dice.one_in(2) ? guarded_environment : "open";
}

Blueprint draw_workflow(Dice& dice, const std::string& name, std::size_t depth) {
    Blueprint blueprint{fmt::format(".github/workflows/{}.yml", name), draw_group(dice)};
    for (std::size_t left = 1 + dice.below(depth == 0 ? 4 : 2); left > 0; --left) {
        JobBlueprint job{.id = fmt::format("j{}", blueprint.jobs.size()), .group = draw_group(dice)};
        draw_matrix(dice, job);
        for (std::size_t need = 0; need < blueprint.jobs.size(); ++need) {
            const bool may_match = !job.matrix.empty() && !blueprint.jobs[need].matrix.empty();
            if (dice.one_in(2)) job.needs.push_back({need, may_match && !dice.one_in(3)});
        }
        if (dice.one_in(3)) job.condition = dice.any_of<std::string>({"always()", "!cancelled()", "failure()"});
        if (depth < 2 && dice.one_in(8)) {
            job.callee = std::make_shared<Blueprint>(draw_workflow(dice, name + "-" + job.id, depth + 1));
        } else {
            draw_work(dice, job);
        }
        blueprint.jobs.push_back(std::move(job));
    }
    return blueprint;
}

std::string text_of(const Group& group) {
    return fmt::format("concurrency: {{group: {}{}}}", group.name, group.options);
}

void describe_work(const JobBlueprint& job, Strings& keys) {
    keys.push_back(fmt::format("runs-on: [self-hosted, {}]", job.label));
    keys.push_back(fmt::format("timeout-minutes: {}", job.has_short_timeout ? "0.02" : "5"));
    Strings resources;
    if (job.resources.gpus > 0) resources.push_back(fmt::format("gpus: {}", job.resources.gpus));
    if (job.resources.cpus > 0) resources.push_back(fmt::format("cpus: {}", job.resources.cpus));
    if (job.resources.memory > 0) resources.push_back(fmt::format("memory: {}G", job.resources.memory >> 30U));
    if (job.resources.exclusive) resources.emplace_back("exclusive: true");
    if (!resources.empty()) keys.push_back(fmt::format("resources: {{{}}}", join(resources, ", ")));
    if (job.retry > 0) keys.push_back(fmt::format("retry: {}", job.retry));
    if (job.continues_on_error) keys.emplace_back("continue-on-error: true");
    if (!job.environment.empty()) keys.push_back("environment: " + job.environment);
    keys.emplace_back("steps: [run: work]");
}

std::string text_of(const JobBlueprint& job) {
    Strings keys;
    Strings needs;
    for (const Need& need : job.needs)
        needs.push_back(need.is_matched ? fmt::format("{{job: j{}, match: [a]}}", need.job)
                                        : fmt::format("j{}", need.job));
    if (!needs.empty()) keys.push_back(fmt::format("needs: [{}]", join(needs, ", ")));
    if (!job.condition.empty()) keys.push_back(fmt::format("if: '{}'", job.condition));
    if (!job.matrix.empty()) {
        keys.push_back(fmt::format("strategy: {{matrix: {{{}}}, fail-fast: {}{}}}", job.matrix, job.fails_fast,
                                   job.max_parallel > 0 ? fmt::format(", max-parallel: {}", job.max_parallel) : ""));
    }
    if (!job.group.name.empty()) keys.push_back(text_of(job.group));
    if (job.callee) {
        keys.push_back("uses: ./" + job.callee->path);
    } else {
        describe_work(job, keys);
    }
    return fmt::format("  {}:\n    {}\n", job.id, join(keys, "\n    "));
}

}  // namespace

Blueprint draw_blueprint(Dice& dice) {
    return draw_workflow(dice, "ci", 0);
}

StringMap texts_of(const Blueprint& blueprint) {
    StringMap texts;
    std::string text = "on: [push, workflow_call]\n";
    if (!blueprint.group.name.empty()) text += text_of(blueprint.group) + "\n";
    text += "jobs:\n";
    for (const JobBlueprint& job : blueprint.jobs) {
        text += text_of(job);
        if (job.callee) texts.merge(texts_of(*job.callee));
    }
    texts[blueprint.path] = text;
    return texts;
}

std::vector<Level> levels_of(const Blueprint& blueprint, const std::string& key) {
    std::vector<Level> levels;
    for (const auto& part : split(key, '/')) {
        if (!part.starts_with('j')) {
            levels.back().combination = fmt::format("/{}", part);
            continue;
        }
        const Blueprint* workflow = levels.empty() ? &blueprint : levels.back().job->callee.get();
        levels.push_back({workflow, &workflow->jobs.at(parse_count(part.substr(1)).value()),
                          levels.empty() ? "" : levels.back().key() + "/"});
    }
    return levels;
}

}  // namespace ciorch::simulation
