// usage: score_on_server ADDRESS REFERENCE DISTORTED
#include <iostream>
#include <vector>

#include "client/library/client.h"

int main(int argc, char** argv) {
  using pcqa::client::CloudSource;
  if (argc != 4) return 2;

  const pcqa::client::Client client({.address = argv[1]});
  const std::vector distorted{CloudSource::file(argv[3])};
  client.score({}, CloudSource::file(argv[2]), distorted,
               [](std::size_t, const pcqa::v1::Answer& answer) {
                 if (answer.has_error()) throw pcqa::client::InputError(answer.error().message());
                 std::cout << answer.results(0).score() << '\n';
               });
}
