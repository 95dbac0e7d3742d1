#include "client/batch/progress_bar.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "client/output/terminal.h"

namespace pcqa::batch {
namespace {

constexpr std::size_t kBarWidth = 24;
constexpr std::chrono::milliseconds kRedrawInterval{100};

}  // namespace

ProgressBar::ProgressBar(std::string activity, std::size_t total)
    : activity_(std::move(activity)), total_(total), enabled_(total > 0 && isatty(STDERR_FILENO)) {
  if (enabled_) draw();
}

void ProgressBar::advance() {
  done_ = std::min(done_ + 1, total_);
  if (enabled_ && (done_ == total_ || Clock::now() - drawn_ >= kRedrawInterval)) {
    draw();
  }
}

ProgressBar::~ProgressBar() { output::set_status_line(""); }

void ProgressBar::draw() {
  drawn_ = Clock::now();
  std::string line =
      fmt::format("{} [{:{}}] {}/{}", activity_, std::string(kBarWidth * done_ / total_, '#'),
                  kBarWidth, done_, total_);
  if (done_ > 0) {
    const auto remaining = (drawn_ - started_) / done_ * (total_ - done_);
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(remaining).count();
    line += fmt::format(", {}:{:02}:{:02} left", seconds / 3600, seconds / 60 % 60, seconds % 60);
  }
  output::set_status_line(line);
}

}  // namespace pcqa::batch
