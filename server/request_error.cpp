#include "server/request_error.h"

#include <utf8.h>

#include <algorithm>
#include <iterator>
#include <new>

#include "core/base/error.h"
#include "core/metrics/compute_backend.h"

namespace pcqa::server {
namespace {

// A status message travels percent-encoded, in metadata that clients limit to 8 KiB.
constexpr std::size_t kMaxStatusBytes = 2000;
constexpr std::size_t kMaxNameBytes = 500;

}  // namespace

RequestError::RequestError(RequestStatus status, std::string_view message,
                           std::uint64_t declare_points)
    : std::runtime_error(sanitize_message(message, kMaxStatusBytes)),
      status_(status),
      declare_points_(declare_points) {}

RequestError RequestError::from_current_exception(std::string_view file) {
  const std::string prefix = file.empty() ? "" : sanitize_message(file, kMaxNameBytes) + ": ";
  try {
    throw;
  } catch (const RequestError& error) {
    return {error.status(), prefix + error.what(), error.declare_points()};
  } catch (const LimitError& error) {
    return {RequestStatus::kOverLimit, prefix + error.what()};
  } catch (const InputError& error) {
    return {RequestStatus::kBadInput, prefix + error.what()};
  } catch (const Cancelled& error) {
    return {RequestStatus::kCancelled, prefix + error.what()};
  } catch (const DeviceError& error) {
    return {RequestStatus::kDeviceError, prefix + error.what()};
  } catch (const std::bad_alloc&) {
    return {RequestStatus::kBusy, prefix + "the server's machine is out of memory"};
  } catch (const std::exception& error) {
    return {RequestStatus::kInternal, prefix + "internal server error: " + error.what()};
  }
}

std::string sanitize_message(std::string_view text, std::size_t max_bytes) {
  std::string line(text.substr(0, max_bytes));
  if (text.size() > max_bytes) {
    line.resize(max_bytes / 2 - 3);
    line.append("...").append(text.substr(text.size() - max_bytes / 2));
  }
  std::ranges::replace_if(line, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, '?');
  std::string valid;
  utf8::replace_invalid(line.begin(), line.end(), std::back_inserter(valid), '?');
  return valid;
}

}  // namespace pcqa::server
