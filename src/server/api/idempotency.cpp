#include "idempotency.hpp"

#include "ciorch/base/cipher.hpp"
#include "ciorch/base/hash.hpp"
#include "ciorch/base/json.hpp"
#include "ciorch/os/system.hpp"

namespace ciorch::server {
namespace {

/// In the registry, by `id`. The member names are the stored format.
struct KeptAnswer {
    static constexpr std::string_view kind = "answer";
    /// The hash of the token and the key.
    std::string id;
    Timestamp received_at = 0;
    /// The process that has taken the request.
    std::string server;
    /// The hash of the request's method, path and query, and that of its body if that was read.
    std::string target_hash;
    std::string body_hash;
    /// 0 until there is an answer.
    unsigned status = 0;
    StringMap headers;
    /// Sealed with what only the client knows, since it may hold a new token.
    std::string body;
};
BOOST_DESCRIBE_STRUCT(KeptAnswer, (), (id, received_at, server, target_hash, body_hash, status, headers, body))

const std::string& this_process() {
    static const std::string name = os::random_hex(8);
    return name;
}

std::string read_and_hash_body(const net::Request& request, const std::function<void(std::string_view)>& consume) {
    Sha256 hash;
    request.read_body([&](std::string_view piece) {
        hash.add(piece);
        consume(piece);
    });
    return to_hex(hash.finish());
}

void check_repeatable(const KeptAnswer& earlier, const KeptAnswer& again, const net::Request& request) {
    if (earlier.target_hash != again.target_hash ||
        (!earlier.body_hash.empty() && earlier.body_hash != read_and_hash_body(request, [](std::string_view) {})))
        throw net::Refusal(422, "this Idempotency-Key came with another request before; give each its own");
    if (earlier.status != 0) return;
    if (earlier.server == again.server) throw net::Refusal(503, "the server is still working on this request");
    throw net::Refusal(
        409, "the server ended while it worked on this request; see whether it took effect before you repeat it");
}

}  // namespace

net::Response answer_once(store::Registry& registry, const Call& call,
                          const std::function<net::Response(const Call&)>& handle) {
    constexpr std::size_t shortest_key = 16;
    const net::Request& request = call.request;
    if (!request.headers.contains("IDEMPOTENCY-KEY")) return handle(call);
    const std::string key = value_of(request.headers, "IDEMPOTENCY-KEY");
    if (key.size() < shortest_key)
        throw net::Refusal(400, "an Idempotency-Key must be random text of at least {} characters", shortest_key);

    const Cipher cipher(fmt::format("answer\n{}\n{}", call.bearer(), key));
    KeptAnswer kept{
        .id = sha256_hex(call.token->hash + "\n" + key),
        .received_at = timestamp_now(),
        .server = this_process(),
        .target_hash = sha256_hex(join({request.method, request.raw_path, json::write(request.query)}, " "))};
    std::optional<KeptAnswer> earlier;
    registry.transaction([&] {
        earlier = registry.find<KeptAnswer>(kept.id);
        if (!earlier) registry.put(kept.id, kept);
    });
    if (earlier) {
        check_repeatable(*earlier, kept, request);
        return {earlier->status, earlier->headers, cipher.open(earlier->body, kept.id)};
    }

    net::Request hashed = request;
    hashed.read_body = [&](const auto& consume) { kept.body_hash = read_and_hash_body(request, consume); };
    net::Response response;
    try {
        response = handle({hashed, call.parameters, call.token});
    } catch (const std::exception&) {
        registry.remove<KeptAnswer>(kept.id);
        throw;
    }
    kept.status = response.status;
    kept.headers = response.headers;
    kept.body = cipher.seal(response.body, kept.id);
    try {
        registry.put(kept.id, kept);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
        // It has acted, and the first entry keeps it from doing so again.
    }
    return response;
}

void forget_answers(store::Registry& registry, Timestamp before) {
    registry.transaction([&] {
        for (const KeptAnswer& each : registry.list<KeptAnswer>()) {
            if (each.received_at < before) registry.remove<KeptAnswer>(each.id);
        }
    });
}

}  // namespace ciorch::server
