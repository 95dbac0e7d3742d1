#pragma once

#include <memory>
#include <string>

namespace pcqa::client {

// Where the bytes of a cloud file come from. It is cheap to copy, and opens nothing until sent.
class CloudSource {
 public:
  // A file or a pipe; "-" is standard input. What a pipe gives is kept in a nameless temporary
  // file until it is answered, so that it can be sent again.
  static CloudSource file(const std::string& path);
  static CloudSource file(std::string path, const std::string& name);

  // The contents of a file, in memory.
  static CloudSource bytes(std::string contents, const std::string& name);

  // These return a modified copy.

  // Names the format, such as "kitti", where neither the bytes nor the name identify it.
  CloudSource with_format(std::string format) const;
  // States the bit depth of the colour values, which the server otherwise infers.
  CloudSource with_colour_bits(unsigned bits) const;
  // For a reference: `normals` has the same positions, and supplies their normals.
  CloudSource with_normals(CloudSource normals) const;
  // Answers then state the XXH3-128 hash of the bytes that were sent, in hexadecimal. It is empty
  // if the source could not be read to its end.
  CloudSource with_fingerprint() const;

  const std::string& format() const { return format_; }
  unsigned colour_bits() const { return colour_bits_; }
  const CloudSource* normals() const { return normals_.get(); }
  bool needs_fingerprint() const { return needs_fingerprint_; }

  // The label in answers and messages. It is UTF-8: a name that is not has its bytes escaped.
  const std::string& name() const { return name_; }

 private:
  friend class Upload;
  CloudSource() = default;

  std::string name_;
  std::string path_;
  std::shared_ptr<const std::string> contents_;
  std::string format_;
  unsigned colour_bits_ = 0;
  std::shared_ptr<const CloudSource> normals_;
  bool needs_fingerprint_ = false;
};

// `bytes` itself if it is UTF-8, as protobuf's strings must be; otherwise escaped, like "caf\xe9".
std::string escape_invalid_utf8(const std::string& bytes);

}  // namespace pcqa::client
