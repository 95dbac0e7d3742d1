#include "client/library/upload.h"

#define XXH_INLINE_ALL

#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include "client/library/errors.h"
#include "client/library/file_descriptor.h"

namespace pcqa::client {
namespace {

// While a pipe is silent, answers are collected this often.
constexpr int kPipeWaitMilliseconds = 20;

template <typename Number>
Number check_syscall(Number result, const std::string& name) {
  if (result < 0) throw InputError(name + ": " + std::generic_category().message(errno));
  return result;
}

class MemoryUpload : public Upload {
 public:
  MemoryUpload(const CloudSource& source, std::shared_ptr<const std::string> contents)
      : Upload(source), contents_(std::move(contents)) {}

  std::uint64_t size() const override { return contents_->size(); }

  std::size_t read_bytes(std::uint64_t offset, std::span<char> buffer) override {
    return contents_->copy(buffer.data(), buffer.size(), offset);
  }

 private:
  std::shared_ptr<const std::string> contents_;
};

class FileUpload : public Upload {
 public:
  FileUpload(const CloudSource& source, FileDescriptor file, const struct stat& status)
      : Upload(source), file_(std::move(file)), initial_status_(status) {}

  std::uint64_t size() const override { return initial_status_.st_size; }

  std::size_t read_bytes(std::uint64_t offset, std::span<char> buffer) override {
    const ssize_t count = check_syscall(
        ::pread(file_.get(), buffer.data(), buffer.size(), static_cast<off_t>(offset)), name());
    // A mixture of two versions of the file must never be scored.
    if (has_changed()) throw InputError(name() + ": the file changed while it was in use");
    return count;
  }

 private:
  bool has_changed() const {
    struct stat now{};
    check_syscall(::fstat(file_.get(), &now), name());
    return now.st_size != initial_status_.st_size ||
           now.st_mtim.tv_sec != initial_status_.st_mtim.tv_sec ||
           now.st_mtim.tv_nsec != initial_status_.st_mtim.tv_nsec;
  }

  FileDescriptor file_;
  struct stat initial_status_;
};

// A pipe gives its bytes once, so they are copied to a temporary file on their way. Without disk
// space for the copy, the first attempt still works.
class PipeUpload : public Upload {
 public:
  PipeUpload(const CloudSource& source, FileDescriptor pipe)
      : Upload(source), pipe_(std::move(pipe)) {
    // A pipe holds 64 KiB unless asked for more.
    ::fcntl(pipe_.get(), F_SETPIPE_SZ, static_cast<int>(kChunkBytes));
    std::error_code ignored_error;
    copy_ = FileDescriptor(::open(std::filesystem::temp_directory_path(ignored_error).c_str(),
                                  O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  }

  std::uint64_t size() const override { return ended_ ? bytes_read_ : 0; }

  bool is_seekable() const override { return false; }

  bool is_readable(std::uint64_t offset) override {
    pollfd input{.fd = pipe_.get(), .events = POLLIN, .revents = 0};
    return offset < bytes_read_ || ended_ || ::poll(&input, 1, kPipeWaitMilliseconds) > 0;
  }

  std::size_t read_bytes(std::uint64_t offset, std::span<char> buffer) override {
    if (offset < bytes_read_) return read_copy(offset, buffer);
    if (ended_) return 0;
    const ssize_t count = check_syscall(::read(pipe_.get(), buffer.data(), buffer.size()), name());
    if (copy_ && ::write(copy_.get(), buffer.data(), count) != count) copy_ = FileDescriptor();
    bytes_read_ += count;
    ended_ = count == 0;
    return count;
  }

 private:
  std::size_t read_copy(std::uint64_t offset, std::span<char> buffer) const {
    if (!copy_) {
      throw ServerError(name() + ": the server asked for this pipe again, but no copy could be " +
                        "kept in the temporary directory (TMPDIR)");
    }
    return check_syscall(
        ::pread(copy_.get(), buffer.data(), buffer.size(), static_cast<off_t>(offset)), name());
  }

  FileDescriptor pipe_;
  FileDescriptor copy_;
  std::uint64_t bytes_read_ = 0;
  bool ended_ = false;
};

}  // namespace

struct Upload::Hash {
  Hash() { XXH3_128bits_reset(&state); }

  XXH3_state_t state{};
  std::uint64_t byte_count = 0;
  bool is_complete = false;
};

Upload::Upload(CloudSource source) : source_(std::move(source)) {
  if (source_.needs_fingerprint()) hash_ = std::make_unique<Hash>();
}

Upload::~Upload() = default;

std::size_t Upload::read(std::uint64_t offset, std::span<char> buffer) {
  if (hash_ && offset == 0) *hash_ = Hash();
  const std::size_t count = read_bytes(offset, buffer);
  if (hash_ && offset == hash_->byte_count) {
    XXH3_128bits_update(&hash_->state, buffer.data(), count);
    hash_->byte_count += count;
    hash_->is_complete = count == 0;
  }
  return count;
}

std::string Upload::get_fingerprint() {
  if (!hash_ || (!hash_->is_complete && !is_seekable())) return {};
  try {
    for (std::vector<char> buffer; !hash_->is_complete;) {
      buffer.resize(kChunkBytes);
      read(hash_->byte_count, buffer);
    }
  } catch (const InputError&) {
    return {};
  }
  const XXH128_hash_t hash = XXH3_128bits_digest(&hash_->state);
  return absl::StrCat(absl::Hex(hash.high64, absl::kZeroPad16),
                      absl::Hex(hash.low64, absl::kZeroPad16));
}

std::shared_ptr<Upload> Upload::open(const CloudSource& source) {
  const std::string& name = source.name();
  if (source.contents_) return std::make_shared<MemoryUpload>(source, source.contents_);

  // Without O_NONBLOCK, opening a named pipe waits for its writer.
  FileDescriptor file(check_syscall(
      source.path_ == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                          : ::open(source.path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC),
      name));
  struct stat status{};
  check_syscall(::fstat(file.get(), &status), name);
  if (S_ISDIR(status.st_mode)) throw InputError(name + ": is a directory, not a point cloud file");
  if (S_ISREG(status.st_mode)) return std::make_shared<FileUpload>(source, std::move(file), status);
  return std::make_shared<PipeUpload>(source, std::move(file));
}

}  // namespace pcqa::client
