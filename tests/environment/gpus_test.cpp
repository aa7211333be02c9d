#include "ciorch/environment/gpus.hpp"

#include <algorithm>

#include "support/property.hpp"

using namespace ciorch;

namespace {

/// Card 1 is split, and "1" must not name card 10.
std::vector<environment::FoundGpu> found_gpus() {
    return {{{"GPU-aa-0"}, "0"}, {{"MIG-bb-1"}, "1:0"}, {{"MIG-cc-2"}, "1:1"}, {{"GPU-dd-3"}, "10"}};
}

struct GpuList {
    Strings names;
    /// The GPUs that they stand for, in order and with repeats.
    Strings meant;
};

GpuList any_gpu_list() {
    const std::vector<GpuList> choices{{{"0", "GPU-aa", "GPU-aa-0"}, {"GPU-aa-0"}},
                                       {{"1"}, {"MIG-bb-1", "MIG-cc-2"}},
                                       {{"1:0", "MIG-bb"}, {"MIG-bb-1"}},
                                       {{"1:1", "MIG-cc-2"}, {"MIG-cc-2"}},
                                       {{"10", "GPU-d"}, {"GPU-dd-3"}},
                                       {{"7"}, {"7"}}};
    GpuList list;
    for (std::size_t count = any_below(4); count > 0; --count) {
        const GpuList& choice = choices[any_below(choices.size())];
        list.names.push_back(choice.names[any_below(choice.names.size())]);
        append(list.meant, choice.meant);
    }
    return list;
}

}  // namespace

TEST_CASE("the chosen GPUs are those both declared and visible and none is there twice") {
    CHECK(rc::check([] {
        const GpuList declared = any_gpu_list();
        const GpuList visible = any_gpu_list();
        const bool is_limited = any_below(2) == 0;
        const auto choose = [&] {
            const auto variable = is_limited ? std::optional(join(visible.names, ", ")) : std::nullopt;
            return environment::ids_of(environment::choose_gpus(found_gpus(), declared.names, variable));
        };
        Strings expected =
            declared.names.empty() ? Strings{"GPU-aa-0", "MIG-bb-1", "MIG-cc-2", "GPU-dd-3"} : declared.meant;
        if (std::ranges::any_of(expected, [&](const auto& id) { return std::ranges::count(expected, id) > 1; })) {
            RC_ASSERT_THROWS_AS(choose(), Error);
            return;
        }
        std::erase_if(expected, [&](const auto& id) { return is_limited && !contains(visible.meant, id); });
        RC_ASSERT(choose() == expected);
    }));
}
