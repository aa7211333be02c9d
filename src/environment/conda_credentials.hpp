#pragma once

#include "ciorch/protocol/environments.hpp"

namespace ciorch::environment {

/// Drops the `USER:PASSWORD@` and `/t/TOKEN` of a URL.
std::string without_credentials(std::string url);

/// For any text. Its URLs lose their credentials, and get `***` for the `secrets`.
std::string without_secrets_in_urls(std::string_view text, const Strings& secrets);
/// The same for a file of `conda-meta`.
std::string without_secrets_in_record(std::string_view text, const Strings& secrets);

/// The secrets in the URLs of a specification. Lists of packages are recorded and shown without them.
class SpecCredentials {
public:
    /// `secrets` are the job's, which some servers take anywhere in a path.
    SpecCredentials(const protocol::CondaSpec& spec, const Strings& secrets);

    const Strings& secrets() const { return secrets_; }
    /// The same for the same secrets, and empty for none.
    std::string digest() const;
    /// For a URL at or below one of the specification's.
    std::string conceal(const std::string& url) const;
    std::string restore(const std::string& concealed) const;

private:
    struct Location {
        std::string whole;
        /// As conda reports it.
        std::string bare;
        std::string concealed;
    };

    std::vector<Location> locations_;
    Strings secrets_;
};

}  // namespace ciorch::environment
