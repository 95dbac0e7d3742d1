#include "client/library/cloud_source.h"

#include <absl/strings/escaping.h>
#include <utf8.h>

#include <utility>

namespace pcqa::client {

CloudSource CloudSource::file(const std::string& path) { return file(path, path); }

CloudSource CloudSource::file(std::string path, const std::string& name) {
  CloudSource source;
  source.name_ = escape_invalid_utf8(name);
  source.path_ = std::move(path);
  return source;
}

CloudSource CloudSource::bytes(std::string contents, const std::string& name) {
  CloudSource source;
  source.name_ = escape_invalid_utf8(name);
  source.contents_ = std::make_shared<const std::string>(std::move(contents));
  return source;
}

CloudSource CloudSource::with_format(std::string format) const {
  CloudSource copy = *this;
  copy.format_ = std::move(format);
  return copy;
}

CloudSource CloudSource::with_colour_bits(unsigned bits) const {
  CloudSource copy = *this;
  copy.colour_bits_ = bits;
  return copy;
}

CloudSource CloudSource::with_normals(CloudSource normals) const {
  CloudSource copy = *this;
  copy.normals_ = std::make_shared<const CloudSource>(std::move(normals));
  return copy;
}

CloudSource CloudSource::with_fingerprint() const {
  CloudSource copy = *this;
  copy.needs_fingerprint_ = true;
  return copy;
}

std::string escape_invalid_utf8(const std::string& bytes) {
  return utf8::is_valid(bytes.begin(), bytes.end()) ? bytes : absl::CHexEscape(bytes);
}

}  // namespace pcqa::client
