#include "client/cli/private_server.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string_view>
#include <system_error>

#include "client/cli/exit_status.h"
#include "client/library/errors.h"

namespace pcqa::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kServerProgram = "pcqa-server";

[[noreturn]] void throw_start_error(const std::string& step, int error) {
  throw client::ServerError("cannot start a private server: " + step + ": " +
                            std::generic_category().message(error));
}

// A socket's whole path has at most 107 bytes, and gRPC reads it as a URI.
bool is_valid_socket_directory(std::string_view directory) {
  return directory.starts_with('/') && !directory.starts_with("//") && directory.size() <= 80 &&
         std::ranges::all_of(directory, absl::ascii_isgraph) &&
         directory.find_first_of("%?#,") == std::string_view::npos;
}

// Its mode is 0700.
fs::path create_private_directory() {
  for (const char* parent : std::array<const char*, 2>{std::getenv("TMPDIR"), "/tmp"}) {
    if (parent == nullptr || !is_valid_socket_directory(parent)) continue;
    std::string path = fs::path(parent) / "pcqa-XXXXXX";
    if (::mkdtemp(path.data()) != nullptr) return path;
  }
  throw_start_error("no directory for its socket in TMPDIR or /tmp", errno);
}

std::string find_server_program() {
  std::error_code error;
  const fs::path sibling_path =
      fs::read_symlink("/proc/self/exe", error).parent_path() / kServerProgram;
  return fs::exists(sibling_path, error) ? sibling_path.string() : kServerProgram;
}

// Settings meant for a deployed server, such as its certificate, must not reach this one.
std::vector<char*> make_server_environment() {
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("PCQA_SERVER")) variables.push_back(*variable);
  }
  variables.push_back(nullptr);
  return variables;
}

// Returns 0 or an error number. The child gets standard error and `parent_socket`.
int spawn_process(std::vector<std::string>& arguments, int parent_socket, pid_t& process) {
  std::vector<char*> pointers(arguments.size() + 1);
  std::ranges::transform(arguments, pointers.begin(),
                         [](std::string& argument) { return argument.data(); });
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  ::posix_spawn_file_actions_adddup2(&files, parent_socket, parent_socket);
  const int error = ::posix_spawnp(&process, pointers[0], &files, nullptr, pointers.data(),
                                   make_server_environment().data());
  ::posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace

PrivateServer::PrivateServer(std::vector<std::string> arguments) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_start_error("socketpair", errno);
  }
  parent_socket_ = client::FileDescriptor(ends[0]);
  const client::FileDescriptor server_socket(ends[1]);
  directory_ = create_private_directory();
  arguments.insert(arguments.begin(),
                   {find_server_program(), "--listen", address(), "--metrics-listen", "off",
                    "--log-level", "off", "--parent-fd", std::to_string(server_socket.get())});
  if (const int error = spawn_process(arguments, server_socket.get(), process_); error != 0) {
    remove_directory();
    throw_start_error("install pcqa-server, or name a running one with --server", error);
  }
}

// The server keeps nothing, so it needs no time to shut down.
PrivateServer::~PrivateServer() {
  if (process_ != 0) {
    ::kill(process_, SIGKILL);
    ::waitpid(process_, nullptr, 0);
  }
  remove_directory();
}

void PrivateServer::wait_until_ready() {
  char ready = 0;
  if (::read(parent_socket_.get(), &ready, 1) == 1) return;
  int status = 0;
  ::waitpid(std::exchange(process_, 0), &status, 0);
  if (WIFEXITED(status) && WEXITSTATUS(status) == static_cast<int>(ExitStatus::kBadInput)) {
    throw ReportedError();
  }
  throw client::ServerError("the private server ended before it was ready");
}

void PrivateServer::remove_directory() const {
  std::error_code ignored_error;
  fs::remove_all(directory_, ignored_error);
}

}  // namespace pcqa::cli
