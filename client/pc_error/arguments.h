#pragma once

#include <span>
#include <string>
#include <vector>

#include "pcqa/v1/service.pb.h"

// The command line of MPEG's pc_error 0.14.2.
namespace pcqa::pc_error {

struct Arguments {
  std::string reference;
  std::string distorted;
  std::string normals;
  int single_pass = 0;
  int hausdorff = 0;
  int colour = 0;
  int lidar = 0;
  float resolution = 0;
  int drop_duplicates = 2;
  int neighbours_mode = 1;
  int average_normals = 1;
  int mse_space = 1;
  int thread_count = 1;
  bool has_thread_count = false;
  bool requests_help = false;
  // The arguments that pc_error does not have, in order.
  std::vector<std::string> unrecognised;

  bool has_normals_file() const { return !normals.empty() && normals != reference; }
};

// Throws client::InputError for bad usage.
Arguments parse_arguments(std::span<const std::string> tokens);

const char* get_usage_text();

// The request that makes the psnr metric compute as pc_error does.
v1::ScoreOptions make_score_options(const Arguments& arguments, bool compares_colour);

}  // namespace pcqa::pc_error
