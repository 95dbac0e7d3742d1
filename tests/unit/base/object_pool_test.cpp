#include "core/base/object_pool.h"

#include <gtest/gtest.h>

#include <stdexcept>

namespace pcqa {
namespace {

// Each object is its serial number.
class ObjectPoolTest : public testing::Test {
 protected:
  int created_count = 0;
  ObjectPool<int> pool{[this] { return std::make_unique<int>(++created_count); }};
};

TEST_F(ObjectPoolTest, CreatesOnlyAsManyObjectsAsAreInUseAtOnce) {
  for (int round = 0; round < 3; ++round) {
    pool.use_object(
        [&](int outer) { pool.use_object([&](int inner) { EXPECT_NE(inner, outer); }); });
  }
  EXPECT_EQ(created_count, 2);
}

TEST_F(ObjectPoolTest, DiscardsAnObjectWhoseWorkThrew) {
  EXPECT_THROW(pool.use_object([](int) { throw std::runtime_error("cancelled"); }),
               std::runtime_error);
  pool.use_object([](int number) { EXPECT_EQ(number, 2); });
}

}  // namespace
}  // namespace pcqa
