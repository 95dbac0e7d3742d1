#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace pcqa::output {

// Replaces a file atomically: the contents go to a temporary file in the same directory, which
// commit() renames. A symbolic link and the permissions of an existing file are preserved. A device
// or a pipe is written directly. Failures throw std::system_error, which names the path.
class AtomicFileWriter {
 public:
  // `temporary_suffix` is random by default. A caller with exclusive access to `path` may fix it,
  // so that a temporary file left by a crash is replaced by the next run.
  explicit AtomicFileWriter(const std::filesystem::path& path, std::string temporary_suffix = "");
  AtomicFileWriter(const AtomicFileWriter&) = delete;
  AtomicFileWriter& operator=(const AtomicFileWriter&) = delete;
  // Without a commit, removes the temporary file.
  ~AtomicFileWriter();

  void write(std::string_view bytes);
  void commit();

  // Open for appending until commit().
  int file_descriptor() const { return file_descriptor_; }

 private:
  std::string name_;
  std::filesystem::path target_path_;
  std::filesystem::path temporary_path_;  // Empty if there is no temporary file.
  bool replaces_file_ = false;
  int file_descriptor_ = -1;
};

void write_file_atomically(const std::filesystem::path& path, std::string_view contents);

// Writes all of `bytes`, or throws std::system_error with `name` in its message.
void write_all(int file_descriptor, std::string_view bytes, const std::string& name);

}  // namespace pcqa::output
