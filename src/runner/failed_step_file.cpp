#include "failed_step_file.hpp"

#include "ciorch/base/json_codec.hpp"

#include "step_run.hpp"

namespace ciorch::runner {

void save_failed_step(const StepContext& context) {
    Job& job = context.job;
    try {
        FailedStep failed_step = job.failed_step
                                     ? *job.failed_step
                                     : FailedStep{.variables = variables_of_process(context, context.scope(), false)};
        const Masker& masker = job.log.masker();
        failed_step.step = masker.mask(failed_step.step);
        failed_step.folder = masker.mask(failed_step.folder.native());
        for (const auto& [name, value] : failed_step.variables) {
            const bool is_given = job.assignment.env.contains(name) && value_of(job.assignment.env, name) == value;
            if (is_given || masker.occurs_in(value) || masker.occurs_in(name))
                failed_step.withheld.push_back(masker.mask(name));
        }
        std::erase_if(failed_step.variables, [&](const auto& variable) {
            return contains(failed_step.withheld, masker.mask(variable.first));
        });
        job.files.make(FailedStep::file_in(job.layout.folder), json::write(failed_step));
    } catch (const std::exception& error) {
        context.log->debug(fmt::format("the job's variables are not kept for a shell: {}", error.what()));
    }
}

}  // namespace ciorch::runner
