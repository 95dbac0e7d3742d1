#pragma once

#include <string>

namespace pcqa {

struct ErrorMapOptions {
  enum class Format { kPly, kPng, kHtml };
  // The axis of the file's coordinates that points up in the PNG image and the HTML viewer.
  enum class UpAxis { kAuto, kX, kY, kZ, kNegativeX, kNegativeY, kNegativeZ };

  Format format = Format::kPly;
  std::string predictor;  // A PointPCA2 predictor to show in place of the overall damage.
  UpAxis up_axis = UpAxis::kAuto;
  // The captions of the clouds in the HTML viewer. Directories are removed.
  std::string reference_name{};
  std::string distorted_name{};
};

}  // namespace pcqa
