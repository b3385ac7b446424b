#include "core/io/cache.hpp"

#include <gmock/gmock.h>

#include "core/io/hash.hpp"
#include "testing/errors.hpp"
#include "testing/scratch.hpp"

namespace adjudge {
namespace {

TEST(Cache, DropsWhatWasUsedLongestAgoAndNothingOfAUsers) {
  namespace fs = std::filesystem;
  const testing::Scratch cache;
  const testing::Variable folder("ADJUDGE_CACHE", cache.path());
  const auto entry = [&](const std::string& name, int days) {
    fs::path path = cache.write(name, std::string(400 << 10, 'x'));
    testing::run_program(
        {"touch", "-d", std::to_string(days) + " days ago", path, path.parent_path()});
    return path;
  };
  const fs::path mine = entry("ptx/kernel.ptx", 9);
  const fs::path used = entry("ptx/" + hash_of("used"), 8);
  const fs::path module = entry("warp/0123456789abcdef/1.17.0/wp_module/module.o", 7);
  const fs::path old = entry("ptx/" + hash_of("old"), 6);
  const fs::path recent = entry("ptx/" + hash_of("recent"), 5);
  touch_cache_entry(used);

  trim_cache();
  EXPECT_TRUE(fs::exists(module));
  const testing::Variable limit("ADJUDGE_CACHE_MIB", "1");
  trim_cache();
  for (const fs::path& path : {mine, used, recent}) EXPECT_TRUE(fs::exists(path)) << path;
  for (const fs::path& path : {old, module.parent_path()}) EXPECT_FALSE(fs::exists(path)) << path;

  const testing::Variable typed("ADJUDGE_CACHE_MIB", "2G");
  EXPECT_THAT(testing::message_of(trim_cache), ::testing::HasSubstr("'2G'"));
}

}  // namespace
}  // namespace adjudge
