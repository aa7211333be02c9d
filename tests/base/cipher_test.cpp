#include "ciorch/base/cipher.hpp"

#include "ciorch/base/error.hpp"

#include "support/property.hpp"

using namespace ciorch;

TEST_CASE("a sealed text opens only whole, with its key, and for its purpose") {
    const Cipher cipher("one key");
    CHECK(rc::check([&](const std::string& text) {
        std::string sealed = cipher.seal(text, "here");
        RC_ASSERT(sealed != cipher.seal(text, "here"));
        RC_ASSERT(cipher.open(sealed, "here") == text);
        RC_ASSERT_THROWS_AS(cipher.open(sealed, "there"), Error);
        RC_ASSERT_THROWS_AS(Cipher("another key").open(sealed, "here"), Error);
        RC_ASSERT_THROWS_AS(cipher.open(sealed.substr(0, any_below(sealed.size())), "here"), Error);
        char& digit = sealed[any_below(sealed.size())];
        digit = digit == '0' ? '1' : '0';
        RC_ASSERT_THROWS_AS(cipher.open(sealed, "here"), Error);
    }));
}
