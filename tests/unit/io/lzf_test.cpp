#include "core/io/pcd/lzf.h"

#include <gtest/gtest.h>
#include <liblzf/lzf.h>
#include <rapidcheck.h>

#include <string>
#include <vector>

#include "core/base/error.h"
#include "tests/unit/support/data.h"

namespace pcqa::test {
namespace {

std::string compress_lzf(const std::string& bytes) {
  std::string packed(2 * bytes.size() + 16, '\0');
  packed.resize(lzf_compress(bytes.data(), bytes.size(), packed.data(), packed.size()));
  return packed;
}

TEST(Lzf, AgreesWithLiblzfOnWholeAndDamagedBlocks) {
  EXPECT_TRUE(rc::check([](const std::vector<std::string>& phrases) {
    std::string bytes = "start";
    for (const std::string& phrase : phrases) {
      for (int left = *rc::gen::inRange(1, 20); left > 0; --left) bytes += phrase;
    }
    std::string packed = compress_lzf(bytes);
    std::string unpacked(bytes.size(), '\0');
    RC_ASSERT(io::decompress_lzf(packed, unpacked, get_workers()));
    RC_ASSERT(unpacked == bytes);

    const auto index = *rc::gen::inRange<std::size_t>(1, packed.size());
    RC_ASSERT(!io::decompress_lzf(packed.substr(0, index), unpacked, get_workers()));
    packed[index] = *rc::gen::arbitrary<char>();
    const bool fits =
        lzf_decompress(packed.data(), packed.size(), bytes.data(), bytes.size()) == bytes.size();
    RC_ASSERT(io::decompress_lzf(packed, unpacked, get_workers()) == fits);
    RC_ASSERT(!fits || unpacked == bytes);
  }));
}

TEST(Lzf, IsCancelledPartWay) {
  const std::string packed = compress_lzf(std::string(6'000'000, 'x'));
  std::string unpacked(6'000'000, '\0');
  WorkerPool pool(1);
  const Workers cancelled_after_start(pool, [&] { return unpacked.front() == 'x'; });
  EXPECT_THROW(io::decompress_lzf(packed, unpacked, cancelled_after_start), Cancelled);
  EXPECT_EQ(unpacked.back(), '\0');
}

}  // namespace
}  // namespace pcqa::test
