// Usage: kmirror-delay-line DEVICE MILLISECONDS
//
// Makes a TUN device into a long link back to this host. Each IPv4 packet returns after the delay,
// with its two addresses swapped, which leaves its checksums right. A delaying proxy would
// acknowledge at once and so hide TCP's windows; here both ends see the whole round trip.
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <deque>
#include <string>

#include "kmirror/single_node_broker/command_line.h"

namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMtu = 1500;

struct Packet {
  Clock::time_point due;
  ssize_t size = 0;
  std::array<unsigned char, kMtu> bytes;
};

void Require(bool condition, const char* what) {
  if (condition) return;
  std::perror(what);
  std::_Exit(1);
}

int Attach(const std::string& name) {
  const int device = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
  Require(device >= 0, "/dev/net/tun");
  ifreq request = {};
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_flags = IFF_TUN | IFF_NO_PI;
  Require(ioctl(device, TUNSETIFF, &request) == 0, name.c_str());
  return device;
}

void TakeSent(int device, Clock::duration delay, std::deque<Packet>& in_flight) {
  constexpr size_t kSourceAt = 12;
  constexpr size_t kDestinationAt = 16;
  Packet packet = {};
  while ((packet.size = read(device, packet.bytes.data(), kMtu)) > 0) {
    if (packet.bytes[0] >> 4 != 4) continue;
    std::swap_ranges(&packet.bytes[kSourceAt], &packet.bytes[kDestinationAt],
                     &packet.bytes[kDestinationAt]);
    packet.due = Clock::now() + delay;
    in_flight.push_back(packet);
  }
  Require(errno == EAGAIN, "read");
}

void DeliverDue(int device, std::deque<Packet>& in_flight) {
  const Clock::time_point now = Clock::now();
  for (; !in_flight.empty() && in_flight.front().due <= now; in_flight.pop_front()) {
    const Packet& packet = in_flight.front();
    Require(write(device, packet.bytes.data(), packet.size) == packet.size, "write");
  }
}

void WaitForWork(int device, const std::deque<Packet>& in_flight) {
  using std::chrono::nanoseconds;
  constexpr nanoseconds kWaitMax = std::chrono::milliseconds(500);
  const nanoseconds wait = in_flight.empty() ? kWaitMax : in_flight.front().due - Clock::now();
  const timespec timeout = {.tv_nsec = std::clamp(wait, nanoseconds(0), kWaitMax).count()};
  pollfd readable = {.fd = device, .events = POLLIN};
  Require(ppoll(&readable, 1, &timeout, nullptr) >= 0 || errno == EINTR, "ppoll");
}

}  // namespace

int main(int argc, char** argv) {
  std::string name;
  int32_t milliseconds = 0;
  const kmirror::CommandLine command_line = {
      "kmirror-delay-line",
      "Makes a TUN device into a long link back to this host.",
      {{.name = "DEVICE", .target = &name, .help = "The device's name", .required = true},
       {.name = "MILLISECONDS",
        .target = &milliseconds,
        .help = "The delay, one way",
        .required = true}}};
  if (const auto exit = command_line.Parse(argc, argv)) return *exit;
  const int device = Attach(name);
  const std::chrono::milliseconds delay(milliseconds);
  std::deque<Packet> in_flight;
  while (true) {
    WaitForWork(device, in_flight);
    TakeSent(device, delay, in_flight);
    DeliverDue(device, in_flight);
  }
}
