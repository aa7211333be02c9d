#pragma once

#include "ciorch/environment/container_engine.hpp"

namespace ciorch::environment {

/// Written before a job makes its first container, so that all of them can be found after a crash.
struct ContainerRecord {
    ContainerEngine engine;
    /// Of its network, and the start of its volumes' names. Its containers have it as the value of a label.
    std::string name;
    /// One that has had the job's folder, and so can remove what it wrote there.
    std::string image;
    /// Where the machine has the job's files, when that is not the job's folder.
    Path work_folder;

    std::string label() const { return "dev.ciorch.job=" + name; }
    void write(const Path& file) const;
    static std::optional<ContainerRecord> read(const Path& file);
};
BOOST_DESCRIBE_STRUCT(ContainerRecord, (), (engine, name, image, work_folder))

}  // namespace ciorch::environment
