#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <thread>

#include "core/base/system_limits.h"
#include "server/config/address.h"
#include "server/config/settings.h"
#include "server/config/units.h"
#include "server/handlers/compute_timer.h"
#include "server/handlers/messages.h"
#include "server/handlers/translate.h"
#include "server/request_error.h"

namespace pcqa::server {
namespace {

namespace fs = std::filesystem;

Settings parse_flag(const char* flag, const std::string& value) {
  const std::array arguments = {"pcqa-server", flag, value.c_str()};
  return read_settings(arguments.size(), arguments.data()).value();
}

std::uint64_t parse_size(const std::string& text) {
  return parse_flag("--memory-budget", text).memory_budget;
}

Duration parse_duration(const std::string& text) {
  return parse_flag("--drain-timeout", text).drain_timeout;
}

TEST(UnitsTest, ParsesSizesAndDurationsWithUnits) {
  for (const char* text :
       {"1536MiB", "1.5GiB", "1.5 gib", "1536Mi", "1610612736", "1.610612736e9"}) {
    EXPECT_EQ(parse_size(text), 1536 * kMiB) << text;
  }
  EXPECT_EQ(parse_size("2GB"), 2'000'000'000);
  EXPECT_EQ(parse_size(format_size(8192 * kMiB)), 8192 * kMiB);
  for (const char* text :
       {"90", "90s", "1.5m", "1m30s", "90000ms", "0.025h", "1.5min", "90 s", "1.5 MIN"}) {
    EXPECT_EQ(parse_duration(text), std::chrono::seconds(90)) << text;
  }
}

TEST(UnitsTest, RejectsMalformedValues) {
  for (const char* text : {"", "GiB", "-1", "1,5GiB", "8 gigs", "nan", "inf", "1e30", "1x"}) {
    EXPECT_THROW(parse_size(text), std::runtime_error) << text;
    EXPECT_THROW(parse_duration(text), std::runtime_error) << text;
  }
}

TEST(UnitsTest, ParsesTheDurationsThatMessagesPrint) {
  const Duration duration = std::chrono::milliseconds(1500);
  EXPECT_EQ(parse_duration(format_duration(duration)), duration);
}

CgroupLimits read_limits_from_files(const std::map<std::string, std::string>& files) {
  const fs::path root = fs::path(testing::TempDir()) / ("cgroup" + std::to_string(getpid()));
  for (const auto& [name, text] : files) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  }
  const CgroupLimits limits = read_cgroup_limits(root);
  fs::remove_all(root);
  return limits;
}

TEST(CgroupTest, Version2UsesTheMinimumOverAncestors) {
  const CgroupLimits limits =
      read_limits_from_files({{"proc/self/cgroup", "0::/pod/container"},
                              {"sys/fs/cgroup/pod/cpu.max", "150000 100000"},
                              {"sys/fs/cgroup/pod/memory.max", "4096"},
                              {"sys/fs/cgroup/pod/container/cpu.max", "max 100000"},
                              {"sys/fs/cgroup/pod/container/memory.max", "2048"}});
  EXPECT_EQ(limits.cpus, 1.5);
  EXPECT_EQ(limits.memory_bytes, 2048);
}

TEST(CgroupTest, Version1InAContainerReadsTheMountRoot) {
  const CgroupLimits limits = read_limits_from_files(
      {{"proc/self/cgroup", "5:memory:/docker/a\n4:cpu,cpuacct:/docker/a\n0::/docker/a"},
       {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "300000"},
       {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000"},
       {"sys/fs/cgroup/memory/memory.limit_in_bytes", "1024"}});
  EXPECT_EQ(limits.cpus, 3);
  EXPECT_EQ(limits.memory_bytes, 1024);
}

TEST(CgroupTest, Version1ListsControllersInAnyOrder) {
  for (const std::string mount : {"sys/fs/cgroup/cpuacct,cpu", "sys/fs/cgroup/cpu,cpuacct"}) {
    EXPECT_EQ(read_limits_from_files({{"proc/self/cgroup", "4:cpuacct,cpu:/a"},
                                      {mount + "/a/cpu.cfs_quota_us", "300000"},
                                      {mount + "/a/cpu.cfs_period_us", "100000"}})
                  .cpus,
              3);
  }
}

TEST(ComputeTimeoutTest, DefaultScalesWithPointsAndTasks) {
  using namespace std::chrono_literals;
  const Settings automatic = parse_flag("--compute-timeout", "auto");
  EXPECT_EQ(get_compute_timeout(automatic, 2000, 1), 10s);
  EXPECT_EQ(get_compute_timeout(automatic, 2'000'000, 1), 110s);
  EXPECT_EQ(get_compute_timeout(automatic, 2'000'000, 7), 710s);
  EXPECT_EQ(get_compute_timeout(automatic, 20'000'000, 1), 5010s);
  EXPECT_EQ(get_compute_timeout(parse_flag("--compute-timeout", "3s"), 2'000'000, 7), 3s);
  EXPECT_EQ(get_compute_timeout(parse_flag("--compute-timeout", "off"), 1, 1), Duration::max());
}

TEST(ComputeTimeoutTest, CountsDeviceTimeButNotWaiting) {
  using namespace std::chrono_literals;
  WorkerPool pool(1);
  const ComputeTimer timer(pool, {}, 50ms);
  const auto wait = [](const Workers& workers) {
    std::this_thread::sleep_for(100ms);
    workers.check_cancelled();
  };
  EXPECT_NO_THROW(timer.run(wait));
  timer.run([](const Workers& workers) { workers.add_device_time(50ms); });
  EXPECT_THROW(timer.run(wait), RequestError);
}

TEST(RequestErrorTest, DeviceErrorIsRetryable) {
  RequestRecord record("id", Method::kScore, "peer");
  try {
    throw DeviceError("the device was lost");
  } catch (const std::exception&) {
    record.error = RequestError::from_current_exception("a.ply");
  }
  const v1::Error error = to_message(record, ModelStore()).error();
  EXPECT_EQ(error.cause(), v1::Error::CAUSE_DEVICE);
  EXPECT_TRUE(error.retryable());
  EXPECT_EQ(error.message(), "a.ply: the device was lost");
}

TEST(CgroupTest, NoLimitIsInfinite) {
  const CgroupLimits limits =
      read_limits_from_files({{"proc/self/cgroup", "1:cpu:/\n0::/"},
                              {"sys/fs/cgroup/memory.max", "max"},
                              {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1"},
                              {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"}});
  EXPECT_TRUE(std::isinf(limits.cpus));
  EXPECT_TRUE(std::isinf(limits.memory_bytes));
}

TEST(AddressTest, DistinguishesLocalFromPublicAddresses) {
  for (const char* target : {"127.0.0.1:1", "127.8.8.8:1", "[::1]:1", "localhost:1", "unix:a.sock",
                             "dns:///localhost:1", "ipv4:127.0.0.1:1", "unix-abstract:a"}) {
    EXPECT_TRUE(Address(target).is_local()) << target;
  }
  for (const char* target : {"0.0.0.0:1", "[::]:1", ":1", "0:1", "192.0.2.1:1", "[::1:1]:1"}) {
    EXPECT_FALSE(Address(target).is_local()) << target;
  }
  for (const char* target : {"", "50051", "127.0.0.1", "127.0.0.1:", "127.0.0.1:65536", "unix:"}) {
    EXPECT_THROW(Address{target}, std::runtime_error) << target;
  }
  EXPECT_EQ(Address("unix:///run/a.sock").socket_path(), "/run/a.sock");
}

TEST(RequestErrorTest, TextIsOneLineOfValidUtf8) {
  EXPECT_EQ(sanitize_message("caf\xC3\xA9\n\x1B[2J\xFF", 100), "caf\xC3\xA9??[2J?");
  EXPECT_EQ(sanitize_message("012345678\xC3\xA9"
                             "abcdefg",
                             16),
            "01234...?abcdefg");
}

TEST(MessagesTest, FindsAChunkAtAnySliceBoundary) {
  const std::string chunk(300, 'x');
  const std::string wire = "\x1A\xAC\x02" + chunk;
  const std::string_view view = wire;
  for (const std::size_t cut : {0, 1, 2, 3, 4, 303}) {
    ByteSlices message = {view.substr(0, cut), view.substr(cut)};
    ASSERT_TRUE(strip_to_chunk(message));
    EXPECT_EQ(std::string(message[0]).append(message[1]), chunk);
  }
  for (const std::string& other : {wire + "\x78\x01", wire.substr(0, 99), std::string()}) {
    ByteSlices message = {other};
    EXPECT_FALSE(strip_to_chunk(message));
  }
}

}  // namespace
}  // namespace pcqa::server
