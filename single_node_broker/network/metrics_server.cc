#include "kmirror/single_node_broker/network/metrics_server.h"

#include <asio/read_until.hpp>
#include <asio/steady_timer.hpp>
#include <asio/write.hpp>
#include <chrono>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/single_node_broker/network/acceptor.h"

namespace kmirror::broker {
namespace {

using asio::ip::tcp;
using Page = std::function<std::string()>;

constexpr size_t kRequestBytesMax = 8192;
constexpr int kConnectionsMax = 16;
constexpr std::chrono::seconds kConnectionTimeMax{10};

std::string Response(absl::string_view status, absl::string_view body) {
  return absl::StrCat("HTTP/1.1 ", status,
                      "\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8"
                      "\r\nConnection: close\r\nContent-Length: ",
                      body.size(), "\r\n\r\n", body);
}

// It lives for as long as its read or its write is under way.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(tcp::socket socket, std::shared_ptr<const Page> page)
      : socket_(std::move(socket)),
        deadline_(socket_.get_executor(), kConnectionTimeMax),
        page_(std::move(page)) {}

  void Start() {
    deadline_.async_wait([weak = weak_from_this()](std::error_code error) {
      if (const auto self = weak.lock()) std::ignore = self->socket_.close(error);
    });
    asio::async_read_until(socket_, asio::dynamic_buffer(text_, kRequestBytesMax), "\r\n\r\n",
                           [self = shared_from_this()](std::error_code error, size_t /*bytes*/) {
                             if (!error) self->Answer();
                           });
  }

 private:
  void Answer() {
    const bool found =
        absl::StartsWith(text_, "GET /metrics ") || absl::StartsWith(text_, "GET /metrics?");
    text_ = found ? Response("200 OK", (*page_)())
                  : Response("404 Not Found", "Only GET /metrics is served here.\n");
    asio::async_write(socket_, asio::buffer(text_),
                      [self = shared_from_this()](std::error_code /*error*/, size_t /*bytes*/) {});
  }

  tcp::socket socket_;
  asio::steady_timer deadline_;
  std::shared_ptr<const Page> page_;
  // The request, and then the response.
  std::string text_;
};

class HttpServer final : public MetricsServer {
 public:
  HttpServer(asio::io_context& loop, Observer& log) : acceptor_(loop, log) {}

  absl::Status Listen(const Address& address) { return acceptor_.Listen(address); }
  Address address() const override { return ToAddress(acceptor_.endpoint()); }

  void Serve(Page page) override {
    page_ = std::make_shared<const Page>(std::move(page));
    acceptor_.Accept([this](tcp::socket socket) {
      // Each exchange shares the page with the server.
      if (page_.use_count() > kConnectionsMax) return;
      std::make_shared<Exchange>(std::move(socket), page_)->Start();
    });
  }

 private:
  Acceptor acceptor_;
  std::shared_ptr<const Page> page_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<MetricsServer>> MetricsServer::Listen(asio::io_context& loop,
                                                                     const Address& address,
                                                                     Observer& log) {
  auto server = std::make_unique<HttpServer>(loop, log);
  if (absl::Status status = server->Listen(address); !status.ok()) return status;
  return server;
}

}  // namespace kmirror::broker
