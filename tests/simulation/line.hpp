#pragma once

#include <memory>

#include "dice.hpp"
#include "timeline.hpp"

namespace ciorch::simulation {

class Agent;

/// One direction of a connection, which keeps the order of its messages.
class Lane {
public:
    void send(Dice& dice, std::function<void()> deliver) {
        const Duration delay = dice.up_to(Duration(dice.one_in(30) ? 1500 : 20));
        last_arrival_ = std::max(last_arrival_, timeline::now() + delay);
        timeline::after(last_arrival_ - timeline::now(), [is_cut = is_cut_, deliver = std::move(deliver)] {
            if (!*is_cut) deliver();
        });
    }

    /// What is on its way is lost too.
    void cut() { *is_cut_ = true; }

private:
    std::shared_ptr<bool> is_cut_ = std::make_shared<bool>(false);
    Duration last_arrival_{};
};

struct Line {
    Agent& agent;
    Lane to_server;
    Lane to_agent;
};

}  // namespace ciorch::simulation
