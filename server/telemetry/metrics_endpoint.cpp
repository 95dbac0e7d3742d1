#include "server/telemetry/metrics_endpoint.h"

#include <chrono>
#include <thread>
#include <utility>

// Boost 1.74 needs <utility> first.
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>

namespace pcqa::server {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr auto kScrapeTimeout = std::chrono::seconds(10);

// One connection, which carries one request.
struct Scrape {
  explicit Scrape(tcp::socket socket) : stream(std::move(socket)) {}

  boost::beast::tcp_stream stream;
  boost::beast::flat_buffer buffer;
  http::request<http::empty_body> request;
  http::response<http::string_body> response;
};

tcp::endpoint parse_endpoint(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  const std::string host =
      address.starts_with('[') ? address.substr(1, colon - 2) : address.substr(0, colon);
  // Two statements, so that "unix:PATH" fails as an invalid address.
  const asio::ip::address ip = asio::ip::make_address(host);
  return {ip, static_cast<std::uint16_t>(std::stoi(address.substr(colon + 1)))};
}

}  // namespace

class MetricsEndpoint::Server {
 public:
  Server(const std::string& address, std::function<std::string()> render_metrics)
      : render_metrics_(std::move(render_metrics)),
        acceptor_(context_, parse_endpoint(address)),
        port_(acceptor_.local_endpoint().port()) {
    accept_next();
    thread_ = std::jthread([this] { context_.run(); });
  }

  ~Server() { context_.stop(); }

  int port() const { return port_; }

 private:
  void accept_next() {
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (error) {
        // Such as a lack of file descriptors, which an immediate retry would meet again.
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
      } else {
        read_request(std::make_shared<Scrape>(std::move(socket)));
      }
      accept_next();
    });
  }

  void read_request(const std::shared_ptr<Scrape>& scrape) {
    scrape->stream.expires_after(kScrapeTimeout);
    http::async_read(scrape->stream, scrape->buffer, scrape->request,
                     [this, scrape](error_code error, std::size_t) {
                       if (!error) write_response(scrape);
                     });
  }

  void write_response(const std::shared_ptr<Scrape>& scrape) {
    const auto target = scrape->request.target();
    const bool is_metrics = scrape->request.method() == http::verb::get &&
                            target.substr(0, target.find('?')) == "/metrics";
    auto& response = scrape->response;
    response.result(is_metrics ? http::status::ok : http::status::not_found);
    response.set(http::field::content_type, "text/plain; version=0.0.4; charset=utf-8");
    response.keep_alive(false);
    if (is_metrics) response.body() = render_metrics_();
    response.prepare_payload();
    http::async_write(scrape->stream, response, [scrape](error_code, std::size_t) {});
  }

  const std::function<std::string()> render_metrics_;
  asio::io_context context_;
  tcp::acceptor acceptor_;
  const int port_;
  std::jthread thread_;
};

MetricsEndpoint::MetricsEndpoint(const std::string& address,
                                 std::function<std::string()> render_metrics)
    : server_(std::make_unique<Server>(address, std::move(render_metrics))) {}

MetricsEndpoint::~MetricsEndpoint() = default;

int MetricsEndpoint::get_port() const { return server_->port(); }

}  // namespace pcqa::server
