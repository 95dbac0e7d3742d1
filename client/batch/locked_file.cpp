#include "client/batch/locked_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "client/output/atomic_file_writer.h"

namespace pcqa::batch {

LockedFile::LockedFile(const std::filesystem::path& path) : name_(path.string()) {
  const auto status = std::filesystem::status(path);
  if (exists(status) && !is_regular_file(status)) {
    throw std::runtime_error(name_ + ": results need a regular file");
  }
  while (!try_lock()) {
  }
  removes_on_close_ = !exists(status) && std::filesystem::is_empty(path_);
}

// False if the holder of the lock replaced the file just before releasing it.
bool LockedFile::try_lock() {
  client::FileDescriptor file(open(name_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  check_system_call(file.get() >= 0);
  if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    check_system_call(errno == EWOULDBLOCK);
    throw std::runtime_error(name_ + ": another pcqa batch is writing this file");
  }
  struct stat locked{};
  struct stat named{};
  check_system_call(fstat(file.get(), &locked) == 0);
  if (stat(name_.c_str(), &named) != 0 || named.st_ino != locked.st_ino) return false;
  path_ = std::filesystem::canonical(name_);
  file_ = std::move(file);
  return true;
}

LockedFile::~LockedFile() {
  if (removes_on_close_) unlink(path_.c_str());
}

void LockedFile::replace_contents(const std::vector<std::string_view>& parts) {
  // The lock makes the temporary name exclusive.
  output::AtomicFileWriter writer(path_, path_.filename());
  // The new file is locked before it takes the name, and the duplicate keeps it locked.
  client::FileDescriptor new_file(fcntl(writer.file_descriptor(), F_DUPFD_CLOEXEC, 0));
  check_system_call(new_file.get() >= 0 && flock(new_file.get(), LOCK_EX | LOCK_NB) == 0);
  for (const std::string_view part : parts) writer.write(part);
  writer.commit();
  file_ = std::move(new_file);
  removes_on_close_ = false;
}

void LockedFile::append(std::string_view text) { output::write_all(file_.get(), text, name_); }

void LockedFile::check_system_call(bool succeeded) const {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), name_);
}

}  // namespace pcqa::batch
