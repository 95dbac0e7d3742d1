#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "client/library/file_descriptor.h"

namespace pcqa::batch {

// A file that one process at a time may write, and that a crash leaves readable. Failures throw
// std::runtime_error.
class LockedFile {
 public:
  // Creates the file if it does not exist. Fails at once if another process holds it.
  explicit LockedFile(const std::filesystem::path& path);
  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;
  // Removes the file if it was created here and is still empty.
  ~LockedFile();

  // Atomically replaces the contents with the concatenation of `parts`.
  void replace_contents(const std::vector<std::string_view>& parts);
  void append(std::string_view text);

 private:
  bool try_lock();
  void check_system_call(bool succeeded) const;

  std::string name_;
  std::filesystem::path path_;  // With links resolved, so that replacing it keeps them.
  client::FileDescriptor file_;
  bool removes_on_close_ = false;
};

}  // namespace pcqa::batch
