#pragma once

#include "ciorch/builtin/keeper.hpp"
#include "ciorch/environment/bases.hpp"
#include "ciorch/environment/conda.hpp"
#include "ciorch/environment/containers.hpp"
#include "ciorch/protocol/supplies.hpp"

#include "job_secrets.hpp"

namespace ciorch::agent {

/// Where Errands::keep_shared_checkout() puts it.
inline Path kept_checkout(const environment::KeeperFolder& own) {
    return own.root / "checkout";
}

/// Does on the host what a job asks of its keeper. A job's words are not trusted.
class Errands : public builtin::Keeper {
public:
    /// All of them must outlive it.
    Errands(const environment::HostSettings& settings, const protocol::Assignment& assignment,
            const protocol::Site& site, const environment::Share& share, protocol::Supplies& supplies,
            JobSecrets& job_secrets)
        : secrets(job_secrets),
          conda(settings, assignment, site, [&job_secrets] { return job_secrets.all(); }),
          containers(settings, site, share),
          settings_(settings),
          assignment_(assignment),
          site_(site),
          supplies_(supplies) {}

    /// `shelf` keeps the descriptors that it is sent open until the job's processes are gone.
    void serve_apart(const os::Sandbox* sandbox, int shelf);
    /// What a forked copy must keep.
    std::vector<int> descriptors() const;

    protocol::CondaEnvironment provide_conda(const protocol::CondaSpec& spec, bool wants_latest) override;
    std::optional<builtin::SharedCheckout> share_checkout(const builtin::CheckoutWish& wish) override;
    void add_tool(const std::string& program) override;
    void keep_cached_tool(const Path& entry, const Path& files) override;
    int run_container(const protocol::ContainerStep& step) override { return containers.run_step(step); }
    void stop_container(const std::string& name) override { containers.stop_step(name); }
    void print_service_logs() override { containers.print_service_logs(); }

    /// A copy of a folder of the host, without `.git` unless it `is_whole`, where the job can read it.
    Path put_in_inbox(const Path& folder, bool is_whole = false) const;
    /// The files of the run's source, which stay while this process lives.
    Path source_files();
    /// If the job's folder has shown a shared checkout, gives the job one that outlasts the run.
    void keep_shared_checkout() const;

    JobSecrets& secrets;
    environment::JobConda conda;
    environment::JobContainers containers;
    /// That the job runs in.
    std::optional<environment::Base> base;

private:
    struct MadeCheckout {
        builtin::SharedCheckout about;
        /// Stands for the job's folder.
        Path layer;
        os::Fd guard;
    };

    MadeCheckout make_checkout(const builtin::CheckoutWish& wish) const;
    /// Made when the job asks for a view of a checkout.
    Path view_mark() const { return environment::KeeperFolder(site_.job_folder).root / "has-view"; }
    void hold(int fd) const;

    const environment::HostSettings& settings_;
    const protocol::Assignment& assignment_;
    const protocol::Site& site_;
    protocol::Supplies& supplies_;
    const os::Sandbox* sandbox_ = nullptr;
    int shelf_ = -1;
    os::Fd source_guard_;
};

}  // namespace ciorch::agent
