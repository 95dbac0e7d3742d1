#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "pcqa/v1/service.pb.h"

namespace pcqa::batch {

// The models of one run: for each metric, one for clouds with colour and one for those without.
// Requests name them, so a server upgrade that changes the defaults does not change the scale.
class ModelPins {
 public:
  // Starts from the models that `options` names, and the server's defaults for the other metrics.
  ModelPins(v1::DescribeResponse server, const v1::ScoreOptions& options);

  // Stays with the model behind a saved result. False if the server no longer has that very model,
  // or another has been kept in its place.
  bool keep_model(const std::string& name, const std::string& digest);

  void add_to_options(v1::ScoreOptions& options) const;

  // Throws client::ServerError if another model, or another version of the rules, gave a score.
  void check_answer(const v1::Answer& answer) const;

 private:
  using PinKey = std::pair<std::string, v1::Channels>;

  v1::DescribeResponse server_;
  std::map<PinKey, int> pins_;  // Indices into the server's models.
  std::set<PinKey> kept_;
};

}  // namespace pcqa::batch
