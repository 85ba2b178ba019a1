#include "kmirror/testkit/loopback/internal/site.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <system_error>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/adapters/disk/internal/files/try.h"
#include "kmirror/testkit/loopback/internal/memory_file_system.h"
#include "kmirror/wire/internal/text/quote.h"

namespace kmirror::testkit::model {
namespace {

// So that two of them make a mirror's name.
constexpr size_t kClusterNameBytesMax = 100;
constexpr absl::Duration kTimeoutMax = absl::Hours(24);

absl::StatusOr<broker::BrokerOptions> ToBrokerOptions(LoopbackOptions given) {
  static std::atomic<int> unnamed = 0;
  if (given.name.empty()) given.name = absl::StrCat("cluster-", ++unnamed);
  if (given.name.size() > kClusterNameBytesMax || !IsLegalName(given.name)) {
    return absl::InvalidArgumentError(
        absl::StrCat("a cluster's name is at most ", kClusterNameBytesMax,
                     " characters of [A-Za-z0-9._-], not ", kmirror::internal::Quote(given.name)));
  }
  for (const char* key : {"advertised.listeners", "cluster.id", "metrics.listen"}) {
    if (!given.settings.contains(key)) continue;
    return absl::InvalidArgumentError(absl::StrCat(key, ": a loopback cluster does not take it"));
  }
  // It also paces the sync of topics and group offsets.
  given.settings.emplace("mirror.metadata.refresh.interval.ms", "50");

  broker::BrokerOptions options = {
      .disk = {.directory = "/memory", .cluster_id = given.name, .log_threads = 1},
      .files = std::make_shared<disk::MemoryFileSystem>()};
  TRY_ASSIGN(const std::vector<std::string> unused, broker::ApplySettings(given.settings, options));
  if (unused.empty()) return options;
  return absl::InvalidArgumentError(absl::StrCat(
      "the setting ", kmirror::internal::Quote(unused.front()), " has no effect here"));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Site>> Site::Start(LoopbackOptions options) {
  const absl::Duration timeout = options.timeout;
  if (timeout <= absl::ZeroDuration() || timeout > kTimeoutMax) {
    return absl::InvalidArgumentError("a cluster's time-out is above 0, and at most a day");
  }
  TRY_ASSIGN(broker::BrokerOptions broker_options, ToBrokerOptions(std::move(options)));
  std::unique_ptr<Site> site(new Site(std::move(broker_options), timeout));
  TRY(site->ReservePort());
  TRY(site->Restart());
  return site;
}

Site::Site(broker::BrokerOptions options, absl::Duration timeout)
    : options_(std::move(options)),
      timeout_(timeout),
      traces_(std::getenv("KMIRROR_TRACE") != nullptr) {
  options_.observer = this;
  options_.serve = std::bind_front(&Links::Serve, &links_);
  options_.wrap_sources = [this](SourceClientFactory& tcp) {
    sources_ = NameSourceClients(tcp, name());
    return sources_.get();
  };
}

Site::~Site() {
  Crash();
  if (reservation_ >= 0) close(reservation_);
}

// A socket that is bound, but does not listen. The broker may share its port, and the kernel gives
// that to nobody else while the broker is down.
absl::Status Site::ReservePort() {
  sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const any_address = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  const int yes = 1;
  reservation_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (reservation_ < 0 ||
      setsockopt(reservation_, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) != 0 ||
      bind(reservation_, any_address, size) != 0 ||
      getsockname(reservation_, any_address, &size) != 0) {
    return absl::UnavailableError("cannot get a loopback port: " +
                                  std::generic_category().message(errno));
  }
  options_.listen = {broker::kLoopback, ntohs(address.sin_port)};
  address_ = options_.listen.ToString();
  return absl::OkStatus();
}

// The broker's loop stops first, so it answers nothing more, as if it had been killed.
void Site::Crash() {
  const std::lock_guard lock(mutex_);
  broker_.reset();
}

absl::Status Site::Restart() {
  const std::lock_guard lock(mutex_);
  broker_.reset();
  TRY_ASSIGN(broker_, broker::Broker::Start(options_));
  return absl::OkStatus();
}

void Site::Log(Severity /*severity*/, absl::string_view message) {
  if (traces_) std::cerr << absl::StrCat(name(), ": ", message, "\n");
}

}  // namespace kmirror::testkit::model
