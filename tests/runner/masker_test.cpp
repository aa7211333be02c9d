#include "ciorch/runner/masker.hpp"

#include <fmt/format.h>

#include "ciorch/base/encoding.hpp"
#include "ciorch/base/text.hpp"

#include "support/property.hpp"

using namespace ciorch;
using runner::Masker;

namespace {

/// The obvious way: mark every occurrence, and print stars for each marked stretch.
std::string slowly_masked(const std::string& text, const Strings& secrets) {
    std::vector<bool> marked(text.size());
    for (const auto& secret : secrets) {
        for (auto at = text.find(secret); at != std::string::npos; at = text.find(secret, at + 1)) {
            for (std::size_t i = 0; i < secret.size(); ++i) marked[at + i] = true;
        }
    }
    std::string masked;
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (!marked[i]) masked += text[i];
        if (marked[i] && (i == 0 || !marked[i - 1])) masked += "***";
    }
    return masked;
}

}  // namespace

TEST_CASE("masking in any pieces equals marking every occurrence") {
    CHECK(rc::check([] {
        Masker masker;
        Strings secrets;
        for (std::size_t count = 1 + any_below(3); count > 0; --count) {
            secrets.push_back((*text_over("-.") + "-").substr(0, 1 + any_below(6)));
            masker.add(secrets.back());
        }
        const std::string text = *text_over("-.");
        RC_ASSERT(masker.mask(text) == slowly_masked(text, secrets));

        std::string streamed;
        std::string pending;
        std::size_t covered = 0;
        for (std::size_t at = 0, size = 0; at < text.size(); at += size) {
            size = 1 + any_below(9);
            pending += text.substr(at, size);
            streamed += masker.mask_part(pending, covered, false);
        }
        RC_ASSERT(streamed + masker.mask_part(pending, covered, true) == slowly_masked(text, secrets));
    }));
}

TEST_CASE("a secret is masked at any place within base64") {
    CHECK(rc::check([] {
        const std::string secret = "secret" + *text_over("abc/+ !") + "z";
        Masker masker;
        masker.add(secret);
        const std::string encoded = base64(*text_over("user:") + secret + *text_over("\nxyz"));
        // All may show but the two characters at each end that the neighbours share.
        RC_ASSERT(replace_all(masker.mask(encoded), "***", "").size() + (secret.size() * 4 / 3) <= encoded.size() + 2);
    }));
}

TEST_CASE("little of a secret shows in base64 that is wrapped anywhere") {
    const std::string secret =
        "github_pat_11ABCDEFG0a1B2c3D4e5F6_g7H8i9J0k1L2m3N4o5P6q7R8s9T0u1V2w3X4y5Z6a7B8c9D0e1F2g3H4";
    Masker masker;
    masker.add(secret);
    CHECK(rc::check([&] {
        std::string encoded = base64(std::string(any_below(3), 'u') + secret);
        encoded.insert(any_below(encoded.size()), "\n");
        RC_ASSERT(replace_all(masker.mask(encoded), "***", "").size() <= std::size_t{20});
    }));
}

TEST_CASE("at most two characters of a secret show beside the line end of wrapped base64") {
    CHECK(rc::check([] {
        const std::string secret = std::string("hunter2-is-No.1?>~pass").substr(0, 5 + any_below(18));
        Masker masker;
        masker.add(secret);
        // NUL bytes become A, of which the secret's own characters then have none but by chance.
        std::string encoded = base64(std::string(30 + any_below(30), '\0') + secret + std::string(any_below(40), '\0'));
        if (encoded.size() > 76) encoded.insert(76, any_below(2) == 0 ? "\n" : "\r\n  ");
        std::string shown = masker.mask(encoded);
        std::erase_if(shown, [](char c) { return std::string_view("A=*\r\n ").contains(c); });
        // Besides those two, one at each end is shared with a neighbour.
        RC_ASSERT(shown.size() <= std::size_t{4});
    }));
}

TEST_CASE("a short secret is masked in base64, and a secret in the base64 of URLs") {
    Masker masker;
    masker.add("xyz");
    masker.add(R"(???)"
               R"(>>>???)");
    CHECK(masker.mask(base64("uxyz!")) == "dX***iE=");
    CHECK(masker.mask("Pz8_Pj4-Pz8_") == "***");
}

TEST_CASE("escaped forms and single lines of a secret are masked") {
    Masker masker;
    masker.add("p&ss \"w\"");
    masker.add("first line\r\n  second line\n");
    CHECK(masker.mask(R"(p&ss \"w\" p%26ss%20%22w%22 p&amp;ss &quot;w&quot;)") == "*** *** ***");
    CHECK(masker.mask("second line, first line") == "***, ***");
    masker.add("a/b c+ö");
    CHECK(masker.mask(R"(a/b%20c%2B%C3%B6 a%2Fb+c%2B%C3%B6 a/b c+\u00f6)") == "*** *** ***");
    masker.add(" \n");
    CHECK(masker.mask("a b") == "a b");
}

TEST_CASE("a secret is found wherever the parts of a text are cut") {
    runner::Masker masker;
    masker.add("open-sesame");
    const auto occurs = [&](const std::string& text, std::size_t cut) {
        std::string pending = text.substr(0, cut);
        return masker.occurs_in_part(pending) || masker.occurs_in_part(pending += text.substr(cut));
    };
    const std::string padding(50, '.');
    for (std::size_t cut = 0; cut <= 2 * padding.size(); ++cut) {
        CHECK(occurs(fmt::format("{0}open-sesame{0}", padding), cut));
        CHECK(!occurs(fmt::format("{0}open-sesam{0}", padding), cut));
    }
}

TEST_CASE("a secret is masked as Python writes it in JSON") {
    Masker masker;
    masker.add("p\u00E4ss\x7F\U0001F511word");
    CHECK(masker.mask(R"({"key": "p\u00e4ss\u007f\ud83d\udd11word"})") == R"({"key": "***"})");
}
