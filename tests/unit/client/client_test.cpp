#include "client/library/client.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <future>
#include <thread>

#include "client/cli/private_server.h"
#include "client/library/address.h"
#include "client/library/retry_policy.h"
#include "client/library/session.h"
#include "client/output/terminal.h"
#include "tests/synthetic/distortions.h"
#include "tests/synthetic/generator.h"
#include "tests/synthetic/ply.h"

namespace pcqa::client {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class ClientTest : public testing::Test {
 protected:
  Client start_server(const std::vector<std::string>& flags = {}) {
    ::setenv("PATH", PCQA_BIN, 1);
    server_ = std::make_unique<cli::PrivateServer>(flags);
    server_->wait_until_ready();
    ConnectionOptions options;
    options.address = server_->address();
    options.reconnect_timeout = Seconds(0.2);
    return Client(options);
  }

  CloudSource make_distorted(unsigned level) const {
    return CloudSource::bytes(synthetic::to_ply(synthetic::add_colour_noise(cloud_, level)),
                              "level" + std::to_string(level));
  }

  // The file goes with the server's directory.
  std::string save_reference() const {
    const std::filesystem::path socket = server_->address().substr(std::strlen("unix:"));
    std::string path = socket.parent_path() / "reference.ply";
    std::ofstream(path) << synthetic::to_ply(cloud_);
    return path;
  }

  static double get_score(const v1::Answer& answer) {
    EXPECT_FALSE(answer.has_error()) << answer.error().message();
    return answer.results().empty() ? 0 : answer.results(0).score();
  }

  // A request's id is its call's id, a dash and a number.
  static std::string get_call_id(const v1::Answer& answer) {
    return answer.request_id().substr(0, answer.request_id().rfind('-'));
  }

  const Cloud cloud_ = synthetic::generate_cloud({.points = 600});
  const CloudSource reference_ = make_distorted(0);
  std::unique_ptr<cli::PrivateServer> server_;
};

TEST_F(ClientTest, AnswersEachCloudInOrderDespiteErrors) {
  const std::vector kinds{make_distorted(9), CloudSource::file("/no/such.ply"),
                          CloudSource::bytes("junk", "junk"), make_distorted(0)};
  std::vector<CloudSource> clouds;
  for (std::size_t i = 0; i < 24; ++i) clouds.push_back(kinds[i % 4]);
  std::size_t count = 0;
  start_server().score({}, reference_, clouds, [&](std::size_t index, const v1::Answer& answer) {
    EXPECT_EQ(index, count++);
    EXPECT_EQ(answer.distorted(), clouds[index].name());
    if (index % 4 == 0 || index % 4 == 3) {
      EXPECT_EQ(get_score(answer) == 5, index % 4 == 3);
    } else {
      EXPECT_THAT(answer.error().message(), testing::StartsWith(clouds[index].name()));
    }
  });
  EXPECT_EQ(count, clouds.size());
}

TEST_F(ClientTest, ThreadsShareOneClient) {
  const Client client = start_server();
  const auto score = [&](unsigned level) {
    return get_score(Session(client, {}, reference_).score(make_distorted(level)));
  };
  std::vector<std::future<double>> together;
  for (unsigned level = 0; level < 8; ++level) {
    together.push_back(std::async(std::launch::async, score, level));
  }
  for (unsigned level = 0; level < 8; ++level) EXPECT_EQ(together[level].get(), score(level));
}

TEST_F(ClientTest, SessionKeepsItsStreamAfterAnInvalidCloud) {
  Session session(start_server(), {}, reference_);
  const v1::Answer first = session.score(make_distorted(5));
  EXPECT_TRUE(session.score(CloudSource::bytes(std::string(5 << 20, 'x'), "junk")).has_error());
  const v1::Answer again = session.score(make_distorted(5));
  EXPECT_EQ(get_score(again), get_score(first));
  EXPECT_EQ(get_call_id(again), get_call_id(first));
}

TEST_F(ClientTest, SessionOutlivesItsStreamAndItsReferenceFile) {
  const Client client = start_server({"--idle-timeout=100ms"});
  const std::string path = save_reference();
  Session session(client, {}, CloudSource::file(path));
  const v1::Answer first = session.score(make_distorted(5));
  std::filesystem::remove(path);
  v1::Answer again = first;
  // The idle time grows until the server has closed the stream.
  for (Seconds idle_time(0.25); get_call_id(again) == get_call_id(first) && idle_time < Seconds(60);
       idle_time *= 2) {
    std::this_thread::sleep_for(idle_time);
    again = session.score(make_distorted(5));
  }
  EXPECT_EQ(get_score(again), get_score(first));
  EXPECT_NE(get_call_id(again), get_call_id(first));
}

TEST_F(ClientTest, SessionRefusesAReferenceThatWasRewritten) {
  const Client client = start_server();
  const std::string path = save_reference();
  Session session(client, {}, CloudSource::file(path));
  std::ofstream(path, std::ios::app) << "more";
  EXPECT_THAT([&] { session.score(make_distorted(1)); },
              ThrowsMessage<InputError>(HasSubstr("changed")));
}

TEST_F(ClientTest, InputAndServerErrorsHaveDistinctTypes) {
  const Client client = start_server();
  EXPECT_THAT(
      [&] { Session(client, {}, CloudSource::bytes("junk", "bad.ply")).score(make_distorted(1)); },
      ThrowsMessage<InputError>(HasSubstr("bad.ply")));
  server_.reset();
  EXPECT_THAT([&] { client.describe(); }, ThrowsMessage<ServerError>(HasSubstr("was lost")));
}

TEST_F(ClientTest, PredictsATableLargerThanAnyMessage) {
  const Client client = start_server();
  v1::PredictRequest table;
  std::vector<v1::PredictorRow> rows(3);
  std::vector<double> scores;
  for (unsigned i = 0; i < rows.size(); ++i) {
    const v1::Answer answer = Session(client, {}, reference_).score(make_distorted(i));
    scores.push_back(get_score(answer));
    for (const v1::Predictor& predictor : answer.results(0).predictors()) {
      rows[i].add_values(predictor.value());
      if (i == 0) table.add_columns(predictor.name());
    }
  }
  // Unread columns make 8 MB without the work of many rows.
  for (int column = 0; column < 10'000; ++column) {
    table.add_columns(std::to_string(column));
    for (v1::PredictorRow& row : rows) row.add_values(0);
  }
  for (int i = 0; i < 100; ++i) *table.add_rows() = rows[i % 3];
  const v1::PredictResponse response = client.predict(table);
  ASSERT_EQ(response.scores_size(), 100);
  for (int i = 0; i < 100; ++i) EXPECT_NEAR(response.scores(i), scores[i % 3], 1e-9);
}

TEST_F(ClientTest, CancellationEndsAWaitAndLeavesTheSessionUsable) {
  bool is_cancelled = true;
  const Client client = start_server().with_cancellation([&] { return is_cancelled; });
  Session session(client, {}, reference_);
  EXPECT_THROW(session.score(make_distorted(1)), Cancelled);
  is_cancelled = false;
  EXPECT_EQ(get_score(session.score(reference_)), 5);

  ConnectionOptions absent;
  absent.address = server_->address() + ".absent";
  absent.connect_timeout = absent.timeout;
  int poll_count = 0;
  EXPECT_THROW(Client(absent).with_cancellation([&] { return ++poll_count > 10; }).describe(),
               Cancelled);
}

TEST_F(ClientTest, FingerprintsCoverTheBytesThatWereSent) {
  const Client client = start_server();
  const std::string path = save_reference();
  Session session(client, {}, CloudSource::file(path).with_fingerprint());
  // The session sends the file that it has opened, and not this replacement.
  std::filesystem::remove(path);
  std::ofstream(path) << "replaced";
  const std::string original = synthetic::to_ply(cloud_);
  const v1::Answer answer = session.score(CloudSource::bytes(original, "copy").with_fingerprint());
  EXPECT_EQ(answer.reference_fingerprint(), answer.distorted_fingerprint());
  EXPECT_FALSE(session.score(reference_).has_distorted_fingerprint());

  // The published XXH3-128 hash of no bytes.
  const CloudSource empty = CloudSource::bytes("", "empty").with_fingerprint();
  EXPECT_EQ(session.score(empty).distorted_fingerprint(), "99aa06d3014798d86001c324468d497f");

  // The upload of a rejected file ends early, but its fingerprint covers the last byte.
  const auto fingerprint_junk = [&](char last_byte) {
    const std::string junk = std::string(20 << 20, 'x') + last_byte;
    return session.score(CloudSource::bytes(junk, "junk").with_fingerprint())
        .distorted_fingerprint();
  };
  EXPECT_NE(fingerprint_junk('a'), fingerprint_junk('b'));
}

TEST_F(ClientTest, NormalsFileFollowsTheReference) {
  const Client client = start_server();
  // A grid in the plane z = `height`, whose stated normals are `normal`.
  const auto make_grid = [](int height, const std::string& normal) {
    std::string text = "ply\nformat ascii 1.0\nelement vertex 400\n";
    for (const std::string name : {"x", "y", "z", "nx", "ny", "nz"})
      text += "property float " + name + "\n";
    text += "end_header\n";
    for (int i = 0; i < 400; ++i) {
      text += std::to_string(i / 20) + " " + std::to_string(i % 20) + " " + std::to_string(height) +
              " " + normal + "\n";
    }
    return CloudSource::bytes(text, "grid" + std::to_string(height));
  };
  v1::ScoreOptions options;
  options.add_metrics("psnr");
  const auto get_d2_error = [&](const CloudSource& reference) {
    const v1::Answer answer = Session(client, options, reference).score(make_grid(1, "0 0 1"));
    const auto& predictors = answer.results().at(0).predictors();
    return std::ranges::find(predictors, "d2_mse", &v1::Predictor::name)->value();
  };
  const CloudSource reference = make_grid(0, "0 0 1");
  EXPECT_EQ(get_d2_error(reference), 1);
  EXPECT_EQ(get_d2_error(reference.with_normals(make_grid(0, "1 0 0"))), 0);
  EXPECT_THAT([&] { get_d2_error(reference.with_normals(CloudSource::bytes("junk", "n.ply"))); },
              ThrowsMessage<InputError>(testing::StartsWith("n.ply: ")));
}

TEST(ReconnectDelay, IsAQuarterOfTheOutageButAtLeast50Milliseconds) {
  EXPECT_EQ(get_max_reconnect_delay(Seconds(0)), Seconds(0.05));
  EXPECT_EQ(get_max_reconnect_delay(Seconds(2)), Seconds(0.5));
}

TEST(Address, SeparatesHostNamesFromTargetsThatGrpcResolves) {
  for (const char* address : {"pcqa:1", "dns:pcqa:1", "dns:///pcqa:1"}) {
    const HostAndPort name = parse_host_name(address).value();
    EXPECT_EQ(name.host + " " + name.port, "pcqa 1");
  }
  for (const char* address : {"127.0.0.1:1", "[::1]:1", "dns:///[::1]:1", "unix:a", "unix:/a",
                              "unix-abstract:a", "ipv4:127.0.0.1:1", "dns://127.0.0.1/pcqa:1"}) {
    EXPECT_FALSE(parse_host_name(address)) << address;
    EXPECT_THAT(split_address_list(address), testing::ElementsAre(address));
  }
  EXPECT_THAT(split_address_list("ipv6:[::1]:1,[::1]:2"),
              testing::ElementsAre("ipv6:[::1]:1", "ipv6:[::1]:2"));
  EXPECT_THAT(resolve_host_name({"localhost", "1"}), testing::Contains("ipv4:127.0.0.1:1"));
}

TEST(Address, OnlyLoopbackAndUnixSocketsAreLocal) {
  for (const char* address : {"unix:/run/a", "localhost:1", "127.0.0.1:1", "dns:///127.9.9.9:1",
                              "[::1]:1", "ipv4:127.0.0.1:1,127.0.0.2:1"}) {
    EXPECT_TRUE(is_local_address(address)) << address;
  }
  for (const char* address :
       {"pcqa:1", "127.0.0.1.example:1", "localhost.example:1", "ipv4:127.0.0.1:1,192.0.2.1:1",
        "dns://192.0.2.1/localhost:1", "unix.example:1", "[2001:db8::1]:1"}) {
    EXPECT_FALSE(is_local_address(address)) << address;
  }
}

TEST(Printable, EscapesControlsAndKeepsLetters) {
  EXPECT_EQ(output::escape_control_characters("größe 点.ply"), "größe 点.ply");
  EXPECT_EQ(output::escape_control_characters("a\n\x1b[2J\x7f"), R"(a\n\x1b[2J\x7f)");
  EXPECT_EQ(output::escape_control_characters("\xc2\x9b \xe2\x80\xae"), R"(\xc2\x9b \xe2\x80\xae)");
  EXPECT_EQ(output::escape_control_characters("caf\xe9.ply"), R"(caf\xe9.ply)");
}

}  // namespace
}  // namespace pcqa::client
