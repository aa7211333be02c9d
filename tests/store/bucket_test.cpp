// What a BlobStore with a bucket must do besides the contract in blobs_test.cpp.

#include "ciorch/net/bucket.hpp"

#include <future>

#include "ciorch/net/download_cache.hpp"
#include "ciorch/os/platform.hpp"
#include "ciorch/os/trees.hpp"
#include "ciorch/store/caches.hpp"
#include "ciorch/store/logs.hpp"

#include "support/http_server.hpp"
#include "support/property.hpp"
#include "support/storage.hpp"

using namespace ciorch;
using namespace ciorch::store;
using namespace ciorch::test;

namespace {

struct BucketBed {
    explicit BucketBed(Backend backend = Backend::both) : storage(new_storage(project, backend)) {}

    os::Fd random_file(std::size_t mebibytes) const {
        os::Fd file = blobs->new_file();
        for (const std::string block = os::random_hex(128); os::size_of(file.get()) < mebibytes << 20U;)
            os::write_all(file.get(), join(Strings(255, block), os::random_hex(1)), "a blob");
        return file;
    }

    /// The first call notes what is unused, and the second removes it.
    std::size_t collect() const { return bucket.remove_unused_objects({}) + bucket.remove_unused_objects({}); }

    Project project;
    Storage storage;
    std::unique_ptr<BlobStore> blobs = open_blob_store(storage, system_clock());
    BucketAccess& bucket = *blobs->bucket();
};

}  // namespace

TEST_CASE("a log reads the same wherever its pieces are") {
    if (!has_storage_servers()) return;
    const BucketBed bed(GENERATE(Backend::bucket, Backend::both));
    const Log log(*bed.blobs, 1, 0);
    LogWriter writer(log, UINT64_MAX);
    std::string written;
    CHECK(rc::check([&] {
        const std::string piece = *text_over(std::string("a\n\0\xff", 4));
        writer.write(written.size(), piece);
        written += piece;
        if (any_below(8) == 0) bed.bucket.move_logs({});
        const std::size_t offset = any_below(written.size() + 1);
        const std::size_t limit = any_below(300);
        std::string read;
        log.read(offset, [&](std::string_view text) { read += text; }, limit);
        RC_ASSERT(read == written.substr(offset, limit));
    }));
    bed.bucket.move_logs({});
    CHECK(objects_in(bed.storage.settings).size() > 1);
    log.copy_to({*bed.blobs, 2, 0});
    bed.blobs->remove("runs/1");
    CHECK(bed.collect() == 0);
    CHECK(bed.blobs->read("runs/2/0.log") == written);
}

TEST_CASE("a log that still grows stays in the database until it is large") {
    if (!has_storage_servers()) return;
    const BucketBed bed;
    const auto append = bed.blobs->open_to_append("runs/1/0.log");
    append("small");
    bed.bucket.move_logs(std::chrono::hours(1));
    CHECK(objects_in(bed.storage.settings).empty());
    for (int i = 0; i < 10; ++i) append(std::string(std::size_t{1} << 20U, 'x'));
    bed.bucket.move_logs(std::chrono::hours(1));
    CHECK(psql(bed.storage.settings, "SELECT sum(length(bytes)), sum(size) FROM pieces") == "0|10485765");
}

TEST_CASE("an object goes with its last blob, and only after its grace") {
    if (!has_storage_servers()) return;
    const BucketBed bed(GENERATE(Backend::bucket, Backend::both));
    const os::Fd file = bed.random_file(GENERATE(1, 20));
    bed.blobs->put("runs/1/a", file.get());
    bed.blobs->share("runs/1/a")->put("runs/2/a");
    bed.blobs->remove("runs/1");
    CHECK(bed.collect() == 0);
    CHECK(os::checksum_of(bed.blobs->open("runs/2/a")->get()) == os::checksum_of(file.get()));

    const BlobStore::Draft late = bed.blobs->share("runs/2/a").value();
    bed.blobs->remove("runs/2");
    for (int i = 0; i < 2; ++i) CHECK(bed.bucket.remove_unused_objects(std::chrono::hours(1)) == 0);
    CHECK(objects_in(bed.storage.settings).size() == 1);
    CHECK(bed.collect() == 1);
    CHECK(objects_in(bed.storage.settings).empty());
    CHECK_THROWS_WITH(late.put("runs/3/a"), has("no longer in the bucket"));
}

TEST_CASE("a signed URL takes one part of one upload, and an upload that is given up is removed") {
    if (!has_storage_servers()) return;
    const BucketBed bed;
    constexpr std::size_t size = std::size_t{2} << 20U;
    const std::string object = bed.bucket.begin_upload("job", size);
    const std::string url = bed.bucket.sign_parts("job", object, 0).at(0);
    CHECK_THROWS_WITH(bed.bucket.sign_parts("other job", object, 0), has("no upload"));
    CHECK_THROWS_WITH(bed.bucket.uploaded("job", object), has("has not ended"));

    net::SignedClient client({});
    const auto put = [&](const std::string& target, std::size_t count) {
        return value_of(client.send(target, {.method = "PUT", .body = std::string(count, 'x')}).headers, "ETAG");
    };
    CHECK_THROWS_WITH(put(url, size + 1), has("403"));
    CHECK_THROWS_WITH(put(replace_all(url, object, "other"), size), has("403"));
    const std::string tag = put(url, size);
    if (GENERATE(true, false)) {
        for (int i = 0; i < 2; ++i) bed.bucket.finish_upload("job", object, {tag}, "sum");
        CHECK(bed.bucket.uploaded("job", object).size == size);
    } else {
        CHECK_THAT(ask_bucket(bed.storage.settings, object + "?" +
                                                        url.substr(url.find("uploadId="), url.find("&X-Amz-Signature") -
                                                                                              url.find("uploadId="))),
                   has("<PartNumber>1"));
        CHECK(bed.collect() == 0);
        psql(bed.storage.settings, "UPDATE objects SET unused_since = unused_since - 86400000");
        CHECK(bed.collect() == 1);
    }
    CHECK_THROWS_AS(put(url, size), net::LostObject);
}

TEST_CASE("a cache entry that is damaged in the bucket is removed, and one that is only out of reach is not") {
    if (!has_storage_servers()) return;
    BucketBed bed;
    const Caches caches = Caches::of_repository(*bed.blobs, system_clock(), "r");
    caches.add("main", {"k", "v"}, bed.random_file(2).get(), {});
    CHECK(caches.locate({"main"}, {"k"}, {"v"}));
    CHECK_FALSE(caches.locate({"other"}, {"k"}, {"v"}));

    Storage cut_off = bed.storage;
    cut_off.settings.bucket.endpoint = fmt::format("http://127.0.0.1:{}", net::listen_on_loopback().port);
    const auto away = open_blob_store(cut_off, system_clock());
    CHECK_THROWS_AS(Caches::of_repository(*away, system_clock(), "r").find({"main"}, {"k"}, {"v"}), net::BucketError);
    cut_off = bed.storage;
    cut_off.settings.bucket.url += "-other";
    const auto other = open_blob_store(cut_off, system_clock());
    CHECK_THROWS_WITH(Caches::of_repository(*other, system_clock(), "r").find({"main"}, {"k"}, {"v"}),
                      has("not the bucket of"));
    CHECK_THROWS_WITH(other->stage(bed.random_file(1).get()), has("not the bucket of"));
    CHECK(caches.has("main", {"k", "v"}));

    const Strings damage = GENERATE(Strings{"--request", "DELETE"}, Strings{"--request", "PUT", "--data", "other"});
    ask_bucket(bed.storage.settings, objects_in(bed.storage.settings).at(0), damage);
    CHECK_FALSE(caches.find({"main"}, {"k"}, {"v"}));
    CHECK_FALSE(caches.has("main", {"k", "v"}));
}

TEST_CASE("those who want an object at once download it once, and the copies stay within their room") {
    const Project project;
    const std::string content(1000, 'x');
    std::atomic<int> requests = 0;
    net::Listener listener = net::listen_on_loopback();
    const std::string url = fmt::format("http://127.0.0.1:{}/object", listener.port);
    const HttpServer bucket(std::move(listener.socket), {}, [&](const net::Request&) {
        return ++requests == 1 ? net::Response{503} : net::Response{.status = 206, .body = content};
    });
    os::write_file(project.out() / "content", content);
    const std::string checksum = os::checksum_of(os::open_to_read(project.out() / "content")->get());
    const net::DownloadCache copies(project.state(), 2500);
    const auto open = [&](const std::string& name) {
        return os::size_of(
            copies.open({name, content.size(), checksum, url}, [&] { return std::string(url); }, {}).get());
    };

    std::vector<std::future<std::uint64_t>> cells;
    while (cells.size() < 20) cells.push_back(std::async(std::launch::async, open, "a"));
    for (auto& each : cells) CHECK(each.get() == content.size());
    CHECK(requests == 2);
    os::write_file(project.state() / "a/data", "damaged");
    CHECK(open("a") == content.size());
    CHECK(requests == 3);
    for (const char* name : {"b", "a", "c"}) {
        std::this_thread::sleep_for(Duration(15));  // file times tick coarsely
        open(name);
    }
    CHECK(project.shell(R"(ls "$CIORCH_HOME" | xargs)") == "a c");
    CHECK_THROWS_WITH(open("../a"), has("not the name of an object"));
    CHECK_THROWS_WITH(copies.open({"d", content.size(), "other", url}, {}, {}), has("damaged"));
}

TEST_CASE("a bucket's credentials come from the usual places") {
    const Project project;
    net::Listener listener = net::listen_on_loopback();
    const std::string url = fmt::format("http://127.0.0.1:{}", listener.port);
    const HttpServer service(
        std::move(listener.socket), {}, with_body([](const net::Request& request, const std::string& body) {
            const std::string keys = R"({"AccessKeyId": "found", "SecretAccessKey": "s", "Token": "session"})";
            const bool has_session = value_of(request.headers, "X-AWS-EC2-METADATA-TOKEN") == "asked";
            if (body.contains("WebIdentityToken=proof"))
                return net::Response{.body =
                                         "<R><C><AccessKeyId>found</AccessKeyId><SecretAccessKey>s</"
                                         "SecretAccessKey><SessionToken>session</SessionToken></C></R>"};
            if (request.path == "/container" && value_of(request.headers, "AUTHORIZATION") == "proof")
                return net::Response{.body = keys};
            if (request.method == "PUT") return net::Response{.body = "asked"};
            if (has_session) return net::Response{.body = request.path.ends_with("/role") ? keys : "role\n"};
            return net::Response{403};
        }));
    const std::string proof = project.out() / "proof";
    const std::string file = project.out() / "credentials";
    os::write_file(proof, "proof\n");
    os::write_file(file,
                   "\xEF\xBB\xBF[default]\r\naws_access_key_id=other\r\n[ci]\r\n# keys\r\naws_access_key_id = "
                   "found\r\naws_secret_access_key = s\r\naws_session_token=session\r\n");
    const StringMap given = GENERATE_COPY(values<StringMap>(
        {{{"AWS_ACCESS_KEY_ID", "found"}, {"AWS_SECRET_ACCESS_KEY", "s"}, {"AWS_SESSION_TOKEN", "session"}},
         {{"AWS_SHARED_CREDENTIALS_FILE", "FILE"}, {"AWS_PROFILE", "ci"}},
         {{"AWS_WEB_IDENTITY_TOKEN_FILE", "PROOF"}, {"AWS_ENDPOINT_URL_STS", "URL"}},
         {{"AWS_CONTAINER_CREDENTIALS_FULL_URI", "URL/container"}, {"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "PROOF"}},
         {{"AWS_EC2_METADATA_SERVICE_ENDPOINT", "URL"}},
         {}}));
    for (const auto& [name, value] : os::environment_variables()) {
        if (name.starts_with("AWS_")) os::take_environment_variable(name.c_str());
    }
    os::set_environment_variable("AWS_SHARED_CREDENTIALS_FILE", project.out() / "none");
    for (const auto& [name, value] : given)
        os::set_environment_variable(
            name,
            value_of(
                {{"FILE", file}, {"PROOF", proof}, {"URL", url}, {"URL/container", url + "/container"}, {value, value}},
                value));
    net::Bucket bucket({.url = "s3://ci/é x",
                        .region = "eu-west-1",
                        .uses_instance_role = given.contains("AWS_EC2_METADATA_SERVICE_ENDPOINT")});
    const auto sign = [&] { return bucket.url_to_read("o", net::Bucket::User::client); };
    if (given.empty()) {
        CHECK_THROWS_WITH(sign(), has("set AWS_ACCESS_KEY_ID"));
    } else {
        CHECK_THAT(sign(), has("https://ci.s3.eu-west-1.amazonaws.com/%C3%A9%20x/o?") && has("Credential=found%2F") &&
                               has("Token=session"));
    }
}
