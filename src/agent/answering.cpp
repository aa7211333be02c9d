#include "ciorch/base/json_codec.hpp"
#include "ciorch/os/local_socket.hpp"
#include "ciorch/workflow/uses.hpp"

#include "calls.hpp"

namespace ciorch::agent {
namespace {

using json::encode;

class Answerer {
public:
    Answerer(os::Parcel parcel, protocol::Supplies& supplies, Errands& errands)
        : request_(value_or_throw(json::parse(parcel.bytes))),
          given_(std::move(parcel.fd)),
          supplies_(supplies),
          errands_(errands) {}

    Json answer() {
        const auto method = argument<std::string>(0);
        if (auto result = answer_for_keeper(method)) return std::move(*result);
        if (auto result = answer_for_sources(method)) return std::move(*result);
        if (auto result = answer_for_files(method)) return std::move(*result);
        throw Error("the keeper has no method '{}'", printable(method));
    }

    os::Fd file;

private:
    template <class T = std::string>
    T argument(std::size_t place) const {
        return json::decode<T>(request_.at(place));
    }

    std::optional<Json> answer_for_keeper(const std::string& method) {
        if (method == "provide_conda")
            return encode(errands_.provide_conda(argument<protocol::CondaSpec>(1), argument<bool>(2)));
        if (method == "share_checkout") return encode(errands_.share_checkout(argument<builtin::CheckoutWish>(1)));
        if (method == "run_container") return errands_.run_container(argument<protocol::ContainerStep>(1));
        if (method == "stop_container") {
            errands_.stop_container(argument(1));
        } else if (method == "add_secret") {
            errands_.secrets.add(argument(1));
        } else if (method == "add_tool") {
            errands_.add_tool(argument(1));
        } else if (method == "keep_cached_tool") {
            errands_.keep_cached_tool(argument(1), argument(2));
        } else if (method == "print_service_logs") {
            errands_.print_service_logs();
        } else {
            return std::nullopt;
        }
        return Json();
    }

    std::optional<Json> answer_for_sources(const std::string& method) {
        if (method == "source") return encode(supplies_.source());
        if (method == "current_source") {
            protocol::CurrentSource current = supplies_.current_source(argument(1), argument<Strings>(2));
            file = std::move(current.shipment);
            return encode(current);
        }
        if (method == "substitute") {
            const auto folder = supplies_.substitute(argument(1));
            return folder ? encode(errands_.put_in_inbox(*folder)) : Json();
        }
        if (method != "fetch") return std::nullopt;
        const auto uses = value_or_throw(workflow::Uses::parse(argument(1) + "@" + argument(2)));
        protocol::Fetched fetched = supplies_.fetch(uses.repository, uses.ref);
        fetched.folder = errands_.put_in_inbox(fetched.folder);
        return encode(fetched);
    }

    std::optional<Json> answer_for_files(const std::string& method) {
        if (method == "cache_refusal") return supplies_.cache_refusal(argument<protocol::CacheEntry>(1));
        if (method == "save_cache") return supplies_.save_cache(argument<protocol::CacheEntry>(1), given_.get());
        if (method == "artifacts") return encode(supplies_.artifacts(argument(1), argument(2)));
        if (method == "find_baseline") return encode(supplies_.find_baseline(argument<protocol::BaselineQuery>(1)));
        if (method == "save_artifact")
            return encode(supplies_.save_artifact(argument<protocol::Artifact>(1), given_.get(),
                                                  argument<protocol::IfNameTaken>(2)));
        if (method == "find_cache") {
            auto hit = supplies_.find_cache(argument<Strings>(1), argument<Strings>(2));
            if (hit) file = std::move(hit->content);
            return hit ? encode(hit->entry) : Json();
        }
        if (method == "new_file") {
            file = supplies_.new_file();
        } else if (method == "open_artifact") {
            file = supplies_.open_artifact(argument(1), argument<std::uint64_t>(2));
        } else if (method == "save_report") {
            supplies_.save_report(argument<protocol::ReportKind>(1), given_.get());
        } else if (method == "delete_artifact") {
            supplies_.delete_artifact(argument<std::uint64_t>(1));
        } else {
            return std::nullopt;
        }
        return Json();
    }

    Json request_;
    os::Fd given_;
    protocol::Supplies& supplies_;
    Errands& errands_;
};

os::Fd receive_file(int connection) {
    auto received = os::receive_descriptor(connection);
    if (!received || !received->second) throw Error("the caller is gone");
    return std::move(received->second);
}

}  // namespace

void answer_call(os::Fd connection, protocol::Supplies& supplies, Errands& errands) {
    std::vector<int> kept = errands.descriptors();
    kept.push_back(connection.get());
    os::fork_process(kept, [&] {
        const int socket = connection.get();
        os::Fd lifeline;
        try {
            lifeline = receive_file(socket);
            os::die_with_writer_of(lifeline.get());
            const os::Fd output = receive_file(socket);
            os::redirect_outputs({output.get(), receive_file(socket).get()});
            Answerer answerer(os::receive_parcel(socket), supplies, errands);
            const Json reply{{"result", answerer.answer()}};
            os::send_parcel(socket, json::dump(reply), answerer.file.get());
        } catch (const std::exception& error) {
            const std::string reply = json::dump(Json{{"error", error.what()}});
            if (os::send_descriptor(socket, std::ssize(reply), -1)) os::write_all(socket, reply, "a message");
        }
    });
}

}  // namespace ciorch::agent
