#pragma once

#include <cstddef>
#include <filesystem>

#include "client/batch/job.h"
#include "client/cli/exit_status.h"
#include "client/cli/server_connection.h"
#include "client/report/report.h"

namespace pcqa::cli {

struct PictureFlags {
  int count = 0;  // For each list of worst frames.
  v1::ErrorMapOptions::UpAxis up_axis = v1::ErrorMapOptions::UP_AXIS_AUTO;
  bool geometry_only = false;
  bool align = false;
  batch::InputSettings input;
  ServiceFlags service;
};

// Scores the worst frames again for their error maps. Adds the pictures to `report`, and saves the
// viewers in a directory beside `page_path`. A frame that fails gets a warning in `report`, and
// determines the returned status. Without `overwrite`, only viewers are replaced.
ExitStatus add_frame_pictures(const PictureFlags& flags, const std::filesystem::path& page_path,
                              bool overwrite, report::Report& report);

}  // namespace pcqa::cli
