#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <functional>
#include <future>
#include <latch>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "client/library/file_descriptor.h"
#include "client/library/session.h"
#include "server/run_server.h"
#include "server/telemetry/telemetry.h"
#include "tests/synthetic/generator.h"
#include "tests/synthetic/ply.h"

namespace pcqa::server {
namespace {

// Computes on the CPU. From the merge with the 1-based index `failing_merge` on, it has failed.
class FakeBackend final : public ComputeBackend {
 public:
  explicit FakeBackend(int failing_merge) : remaining_merge_count_(failing_merge) {}

  void fail() { remaining_merge_count_ = 0; }

  std::string get_device_name() const override { return "cuda:0"; }

  std::unique_ptr<Metric> create_metric(const MetricInfo& info,
                                        const Parameters& parameters) override {
    return info.create(parameters);
  }

  DeviceMergedCloud merge_duplicates(Cloud cloud, const Workers& workers) override {
    if (on_merge) on_merge();
    if (--remaining_merge_count_ <= 0) throw DeviceError("the device was lost");
    return {pcqa::merge_duplicates(std::move(cloud), workers), nullptr};
  }

  bool is_healthy() const override { return remaining_merge_count_ > 0; }

  DeviceStatistics get_statistics() const override {
    return {.busy_seconds = 1.5,
            .memory_budget_bytes = 400,
            .memory_reserved_bytes = 30,
            .error_count = 2};
  }

  std::function<void()> on_merge;

 private:
  std::atomic<int> remaining_merge_count_;
};

Settings parse_settings(const std::string& flag) {
  const std::array arguments = {
      "pcqa-server",          "--device=cuda",   "--threads=1",      "--memory-budget=1GiB",
      "--metrics-listen=off", "--log-level=off", "--drain-delay=1h", flag.c_str()};
  return read_settings(arguments.size(), arguments.data()).value();
}

class DeviceErrorTest : public testing::TestWithParam<int> {};

TEST_P(DeviceErrorTest, ServerExitsWithoutTheDrainDelayAndItsSuccessorScoresTheCloud) {
  client::ConnectionOptions connection;
  connection.address = "unix-abstract:pcqa-device-error-" + std::to_string(getpid());
  connection.connect_timeout = connection.reconnect_timeout;
  const Settings settings = parse_settings("--listen=" + connection.address);
  auto failing = std::make_shared<FakeBackend>(GetParam());
  auto healthy = std::make_shared<FakeBackend>(1000);
  auto first_status = std::async(std::launch::async, [&] {
    const int status = run_server(settings, [&](auto) { return failing; });
    run_server(settings, [&](auto) { return healthy; });
    return status;
  });

  const auto cloud = client::CloudSource::bytes(
      synthetic::to_ply(synthetic::generate_cloud({.points = 600})), "cloud.ply");
  v1::ScoreOptions options;
  options.add_metrics("psnr");
  v1::Answer answer;
  EXPECT_NO_THROW(answer =
                      client::Session(client::Client(connection), options, cloud).score(cloud));
  EXPECT_FALSE(failing->is_healthy());
  failing->fail();
  healthy->fail();
  EXPECT_EQ(first_status.get(), kDeviceErrorStatus);
  ASSERT_EQ(answer.results_size(), 1) << answer.error().message();
  EXPECT_EQ(answer.results(0).device(), "cuda:0");
}

INSTANTIATE_TEST_SUITE_P(, DeviceErrorTest, testing::Values(1, 2), [](const auto& instance) {
  return instance.param == 1 ? "Reference" : "Distorted";
});

// Returns the serialised HealthCheckResponse, or "" if the call fails.
std::string check_health(const std::string& address) {
  grpc::GenericStub stub(grpc::CreateChannel(address, grpc::InsecureChannelCredentials()));
  grpc::ClientContext context;
  const grpc::Slice empty_message;
  const grpc::ByteBuffer request(&empty_message, 1);
  grpc::ByteBuffer response;
  std::promise<bool> is_ok;
  stub.UnaryCall(&context, "/grpc.health.v1.Health/Check", {}, &request, &response,
                 [&](const grpc::Status& status) { is_ok.set_value(status.ok()); });
  grpc::Slice bytes;
  if (!is_ok.get_future().get() || !response.DumpToSingleSlice(&bytes).ok()) return "";
  return {bytes.begin(), bytes.end()};
}

TEST(DeviceHealthTest, IsNotServingFromTheErrorUntilTheLastCallEnds) {
  const std::string serving = "\x08\x01";
  const std::string not_serving = "\x08\x02";
  client::ConnectionOptions connection;
  connection.address = "unix-abstract:pcqa-device-health-" + std::to_string(getpid());
  connection.connect_timeout = connection.reconnect_timeout;
  Settings settings = parse_settings("--listen=" + connection.address);
  settings.health_listen = connection.address + "-health";
  auto backend = std::make_shared<FakeBackend>(1000);
  std::atomic<bool> is_call_open = false;
  std::latch checked(1);
  backend->on_merge = [&] {
    is_call_open = true;
    is_call_open.notify_one();
    checked.wait();
  };
  auto status = std::async(std::launch::async,
                           [&] { return run_server(settings, [&](auto) { return backend; }); });
  const std::jthread caller([&](const std::stop_token& stop) {
    const auto cloud = client::CloudSource::bytes(
        synthetic::to_ply(synthetic::generate_cloud({.points = 600})), "cloud.ply");
    const auto client =
        client::Client(connection).with_cancellation([&] { return stop.stop_requested(); });
    EXPECT_THROW(client::Session(client, {}, cloud).score(cloud), client::Cancelled);
  });

  is_call_open.wait(false);
  std::string health = check_health(settings.health_listen);
  EXPECT_EQ(health, serving);
  backend->fail();
  // The server polls the back end once a second.
  for (int attempt = 0; attempt < 2400 && health == serving; ++attempt) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    health = check_health(settings.health_listen);
  }
  EXPECT_EQ(health, not_serving);
  checked.count_down();
  EXPECT_EQ(status.get(), kDeviceErrorStatus);
}

// `address` is "127.0.0.1:PORT".
std::string fetch_metrics(const std::string& address) {
  const client::FileDescriptor connection(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in peer{};
  peer.sin_family = AF_INET;
  peer.sin_port = htons(std::stoi(address.substr(address.rfind(':') + 1)));
  peer.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  const std::string request = "GET /metrics HTTP/1.0\r\n\r\n";
  EXPECT_EQ(connect(connection.get(), reinterpret_cast<sockaddr*>(&peer), sizeof(peer)), 0);
  EXPECT_EQ(send(connection.get(), request.data(), request.size(), MSG_NOSIGNAL),
            std::ssize(request));
  std::string response(1 << 16, '\0');
  response.resize(
      std::max<ssize_t>(recv(connection.get(), response.data(), response.size(), MSG_WAITALL), 0));
  return response;
}

TEST(DeviceSeriesTest, ReportTheStatisticsOfTheBackend) {
  const Settings settings = parse_settings("--metrics-listen=127.0.0.1:0");
  const AdmissionController admission(MemoryPlan(settings.memory_budget, 8, 1), {});
  const FakeBackend backend(1);
  const WorkerPool pool(1);
  const std::string page = fetch_metrics(Telemetry(settings, admission, pool, &backend).address());
  for (const char* line :
       {"\npcqa_device_busy_seconds_total 1.5", "\npcqa_device_errors_total 2",
        "\npcqa_device_memory_reserved_bytes 30", "\npcqa_device_memory_budget_bytes 400"}) {
    EXPECT_THAT(page, testing::HasSubstr(line));
  }
}

}  // namespace
}  // namespace pcqa::server
