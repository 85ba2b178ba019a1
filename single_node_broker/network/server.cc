#include "kmirror/single_node_broker/network/server.h"

#include <algorithm>
#include <asio/read.hpp>
#include <asio/write.hpp>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/single_node_broker/network/acceptor.h"
#include "kmirror/wire/internal/protocol/frame.h"

namespace kmirror::broker {
namespace {

using asio::ip::tcp;

// A frame is read in pieces, so that a size that is only claimed costs no memory.
constexpr size_t kPieceBytes = size_t{256} << 10;

struct Service {
  const BrokerOptions& options;
  FrameHandler handler;

  void Warn(absl::string_view message) const { options.observer->Log(Severity::kWarning, message); }
};

// It lives for as long as a read, a write or a request of its own is under way.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(tcp::socket socket, std::shared_ptr<const Service> service)
      : socket_(std::move(socket)), service_(std::move(service)) {
    std::error_code ignored;
    peer_ = {.remote = ToAddress(socket_.remote_endpoint(ignored)),
             .local = ToAddress(socket_.local_endpoint(ignored))};
    std::ignore = socket_.set_option(tcp::no_delay(true), ignored);
    std::ignore = socket_.set_option(tcp::socket::keep_alive(true), ignored);
  }

  void ReadSize() { asio::async_read(socket_, asio::buffer(prefix_), Then(&Connection::OnSize)); }

 private:
  struct Step {
    std::shared_ptr<Connection> connection;
    void (Connection::*next)();

    void operator()(std::error_code error, size_t /*bytes*/) const {
      if (!error) ((*connection).*next)();
    }
  };

  Step Then(void (Connection::*next)()) { return {shared_from_this(), next}; }

  void OnSize() {
    const absl::StatusOr<size_t> size = wire::FrameSize(prefix_, service_->options.limits);
    if (!size.ok()) return Refuse(size.status());
    frame_bytes_ = *size;
    ReadPiece();
  }

  void ReadPiece() {
    piece_ = std::string(std::min(frame_bytes_ - frame_.size(), kPieceBytes), '\0');
    asio::async_read(socket_, asio::buffer(piece_), Then(&Connection::OnPiece));
  }

  void OnPiece() {
    frame_.Append(std::exchange(piece_, {}));
    if (frame_.size() < frame_bytes_) return ReadPiece();
    service_->handler(peer_, std::exchange(frame_, {}),
                      [self = shared_from_this()](absl::StatusOr<absl::Cord> response) {
                        self->Write(std::move(response));
                      });
  }

  void Write(absl::StatusOr<absl::Cord> response) {
    if (!response.ok()) return Refuse(response.status());
    response_ = *std::move(response);
    std::vector<asio::const_buffer> buffers;
    for (const absl::string_view chunk : response_.Chunks()) {
      buffers.emplace_back(chunk.data(), chunk.size());
    }
    // By default Asio writes only 64 KiB at a time.
    const auto at_once = [](std::error_code error, size_t) { return error ? 0 : SIZE_MAX; };
    asio::async_write(socket_, buffers, at_once, Then(&Connection::OnWritten));
  }

  void OnWritten() {
    response_.Clear();
    ReadSize();
  }

  void Refuse(const absl::Status& why) const {
    service_->Warn(
        absl::StrCat("closed the connection from ", peer_.remote.ToString(), ": ", why.message()));
  }

  tcp::socket socket_;
  std::shared_ptr<const Service> service_;
  Peer peer_;
  wire::FramePrefix prefix_ = {};
  size_t frame_bytes_ = 0;
  std::string piece_;
  absl::Cord frame_;
  absl::Cord response_;
};

class TcpServer final : public Server {
 public:
  TcpServer(asio::io_context& loop, const BrokerOptions& options)
      : acceptor_(loop, *options.observer),
        service_(std::make_shared<Service>(Service{options, nullptr})) {}

  absl::Status Listen(const Address& address) { return acceptor_.Listen(address); }
  Address address() const override { return ToAddress(acceptor_.endpoint()); }
  bool on_loopback() const override { return acceptor_.endpoint().address().is_loopback(); }

  void Serve(FrameHandler handler) override {
    service_->handler = std::move(handler);
    acceptor_.Accept([this](tcp::socket socket) {
      // Each connection shares the service with the server.
      const auto open = static_cast<size_t>(service_.use_count() - 1);
      if (open >= service_->options.connections_max) {
        return service_->Warn("refused a connection: max.connections are open");
      }
      std::make_shared<Connection>(std::move(socket), service_)->ReadSize();
    });
  }

 private:
  Acceptor acceptor_;
  std::shared_ptr<Service> service_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Listen(asio::io_context& loop,
                                                       const BrokerOptions& options) {
  auto server = std::make_unique<TcpServer>(loop, options);
  if (absl::Status status = server->Listen(options.listen); !status.ok()) return status;
  return server;
}

}  // namespace kmirror::broker
