#include "client/output/atomic_file_writer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

namespace pcqa::output {
namespace {

void check_system_call(bool succeeded, const std::string& name) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), name);
}

}  // namespace

AtomicFileWriter::AtomicFileWriter(const std::filesystem::path& path, std::string temporary_suffix)
    : name_(path.string()) {
  struct stat target{};
  replaces_file_ = ::stat(path.c_str(), &target) == 0;
  if (replaces_file_ && !S_ISREG(target.st_mode)) {
    file_descriptor_ = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
    check_system_call(file_descriptor_ >= 0, name_);
    return;
  }
  // rename() would replace a read-only file.
  if (replaces_file_) check_system_call(::access(path.c_str(), W_OK) == 0, name_);
  target_path_ = replaces_file_ ? std::filesystem::canonical(path) : path;
  if (temporary_suffix.empty()) temporary_suffix = std::to_string(std::random_device()());
  temporary_path_ = target_path_.parent_path() / (".pcqa-" + temporary_suffix + ".tmp");
  ::unlink(temporary_path_.c_str());
  file_descriptor_ =
      ::open(temporary_path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC,
             replaces_file_ ? 0600 : 0666);
  check_system_call(file_descriptor_ >= 0, name_);
  // Unchecked, because some network file systems have no permissions to set.
  if (replaces_file_) ::fchmod(file_descriptor_, target.st_mode);
}

AtomicFileWriter::~AtomicFileWriter() {
  if (file_descriptor_ >= 0) ::close(file_descriptor_);
  if (!temporary_path_.empty()) ::unlink(temporary_path_.c_str());
}

void AtomicFileWriter::write(std::string_view bytes) { write_all(file_descriptor_, bytes, name_); }

void AtomicFileWriter::commit() {
  if (temporary_path_.empty()) return;
  // A power failure must not destroy both the old contents and the new.
  if (replaces_file_) check_system_call(::fsync(file_descriptor_) == 0, name_);
  // Network file systems report a full disk on close().
  check_system_call(::close(std::exchange(file_descriptor_, -1)) == 0, name_);
  check_system_call(::rename(temporary_path_.c_str(), target_path_.c_str()) == 0, name_);
  temporary_path_.clear();
}

void write_file_atomically(const std::filesystem::path& path, std::string_view contents) {
  AtomicFileWriter writer(path);
  writer.write(contents);
  writer.commit();
}

void write_all(int file_descriptor, std::string_view bytes, const std::string& name) {
  while (!bytes.empty()) {
    const ssize_t written =
        TEMP_FAILURE_RETRY(::write(file_descriptor, bytes.data(), bytes.size()));
    check_system_call(written >= 0, name);
    bytes.remove_prefix(written);
  }
}

}  // namespace pcqa::output
