#include "support/project.hpp"

using namespace ciorch;
using namespace ciorch::test;

namespace {

/// `serve WORD [PORT]` answers TCP and UDP with the word, and prints its port. `ask PORT [HOST]` prints what they say.
void add_port_programs(const Project& project) {
    os::write_file(project.out() / "ports.py", dedent(R"(
        import select, socket, sys, threading
        if sys.argv[1] == 'serve':
            tcp = socket.create_server(('127.0.0.1', int(sys.argv[3])))
            udp = socket.socket(type=socket.SOCK_DGRAM)
            udp.bind(tcp.getsockname())
            print(tcp.getsockname()[1], flush=True)
            while True:
                if tcp in select.select([tcp, udp], [], [])[0]:
                    tcp.accept()[0].sendall(sys.argv[2].encode())
                else:
                    udp.sendto(sys.argv[2].encode(), udp.recvfrom(9)[1])
        def ask():
            place = ('127.0.0.1', int(sys.argv[2]))
            # As Asio does, it watches the socket before it connects.
            tcp, watch = socket.socket(), select.epoll()
            tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            watch.register(tcp, select.EPOLLOUT)
            if tcp.connect_ex(place): return print('refused')
            watch.modify(tcp, select.EPOLLIN)
            assert watch.poll(20) and not tcp.get_inheritable() and tcp.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
            udp = socket.socket(type=socket.SOCK_DGRAM)
            udp.settimeout(20)
            udp.sendto(b'?', place)
            print(tcp.recv(9).decode(), udp.recv(9).decode())
        threading.Thread(target=ask).start()
    )"));
}

}  // namespace

TEST_CASE("a job reaches its own servers and the machine's, and never its neighbour's") {
    if (!has_sandbox() || !has_program("python3")) return;
    Project project(GENERATE(Setting::sandbox, Setting::users_sandbox));
    project.env()["PATH"] = "/usr/bin:/bin";
    add_port_programs(project);
    const Running server =
        project.start_program({"sh", "-c", R"(exec python3 "$OUT/ports.py" serve machine 0 > "$OUT/machine")"});
    project.await("machine");
    const Done done = project.run(with_jobs(R"sh(
        serving:
          runs-on: linux
          steps:
            - run: |
                cd "$OUT"
                python3 ports.py serve job 0 > job 2> /dev/null &
                python3 ports.py serve job "$(cat machine)" > same 2> /dev/null &
                until [ -s job ] && [ -s same ]; do sleep 0.02; done
                for port in job machine; do python3 ports.py ask "$(cat $port)"; done > own
                until [ -e seen ]; do sleep 0.02; done
        neighbour:
          runs-on: linux
          steps:
            - run: |
                cd "$OUT"; until [ -s own ]; do sleep 0.02; done
                for port in job machine; do python3 ports.py ask "$(cat $port)"; done > others; touch seen
    )sh"));
    CHECK_EXIT(done, 0);
    CHECK(project.read("own") == "job job\njob job");
    CHECK(project.read("others") == "refused\nmachine machine");
}

TEST_CASE("the machine reaches a job's server only with --network host") {
    if (!has_sandbox() || !has_program("python3")) return;
    const Project project(Setting::sandbox);
    add_port_programs(project);
    const bool is_shared = GENERATE(false, true);
    const Running run =
        project.start(with_steps(R"(- run: /usr/bin/python3 "$OUT/ports.py" serve job 0 > "$OUT/port")"),
                      {"--network", is_shared ? "host" : "own"});
    CHECK(project.shell("python3 \"$OUT/ports.py\" ask " + project.await("port")) ==
          (is_shared ? "job job" : "refused"));
}

TEST_CASE("a job reaches other machines, and listens at its machine's address") {
    if (!has_sandbox() || !has_program("python3") || !has_back_end(is_root(), "root")) return;
    const Project project(Setting::sandbox);
    project.write("w.yml", with_steps(R"sh(
        - run: |
            exec 3<> /dev/tcp/10.9.0.2/80; printf 'GET /w.yml\r\n\r\n' >&3; grep -q runs-on <&3
            /usr/bin/python3 -c "import socket as s; a = s.create_server(('10.9.0.1', 0)); s.create_connection(a.getsockname())"
            if (exec 3<> /dev/tcp/10.9.0.2/81); then exit 1; fi
    )sh"));
    project.write("start", R"sh(
        ip link set lo up
        unshare --net sh -c 'touch ready; until ip link set far up; do sleep 0.02; done; ip address add 10.9.0.2/24 dev far
                             exec /usr/bin/python3 -m http.server 80' 2> /dev/null & trap "kill $!" EXIT
        until [ -e ready ]; do sleep 0.02; done
        ip link add near type veth peer name far netns $!; ip address add 10.9.0.1/24 dev near; ip link set near up
        until (exec 3<> /dev/tcp/10.9.0.2/80) 2> /dev/null; do sleep 0.02; done
        "$CIORCH" run w.yml
    )sh");
    CHECK_THAT(project.shell("unshare --net bash -e start 2>&1"), has("[job] success"));
}

TEST_CASE("jobs that cannot have networks of their own take turns, unless the host's is chosen") {
    if (!has_sandbox()) return;
    const Project project(Setting::users_sandbox);
    os::write_file(project.out() / "inner.yml", with_jobs(R"(
        job:
          runs-on: linux
          strategy: {matrix: {n: [1, 2]}}
          steps: [run: sleep 0.5]
    )"));
    std::filesystem::copy_file(CIORCH_PROGRAM, project.out() / "ciorch");
    // A job's own network cannot be made inside another's.
    const Done done = project.run(with_steps(R"(
        - run: |
            cd "$OUT"
            ./ciorch run inner.yml --parallel 2 > turns 2>&1
            ./ciorch run inner.yml --parallel 2 --network host > together 2>&1
    )"));
    CHECK_EXIT(done, 0);
    CHECK_THAT(project.read("turns"), has("Waiting for the machine's network") && has("jobs run one at a time"));
    CHECK_THAT(project.read("together"), has("2 success") && !has("Waiting for") && !has("one at a time"));
}
