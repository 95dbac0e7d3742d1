// usage: library_bench ADDRESS REFERENCE DISTORTED
// Prints the median seconds for one Client::score call, and for one encode in an open Session.
#include <algorithm>
#include <array>
#include <chrono>
#include <iostream>
#include <stdexcept>

#include "client/library/session.h"

namespace {

template <typename Work>
double measure_median_seconds(const Work& work) {
  std::array<std::chrono::duration<double>, 5> times{};
  for (auto& time : times) {
    const auto start = std::chrono::steady_clock::now();
    work();
    time = std::chrono::steady_clock::now() - start;
  }
  std::ranges::sort(times);
  return times[times.size() / 2].count();
}

void require_results(const pcqa::v1::Answer& answer) {
  if (answer.has_error()) throw std::runtime_error(answer.error().message());
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::runtime_error("usage: library_bench ADDRESS REFERENCE DISTORTED");
  pcqa::client::ConnectionOptions connection;
  connection.address = argv[1];
  const pcqa::client::Client client(connection);
  const auto reference = pcqa::client::CloudSource::file(argv[2]);
  const std::array distorted{pcqa::client::CloudSource::file(argv[3])};

  const auto check = [](std::size_t, const pcqa::v1::Answer& answer) { require_results(answer); };
  std::cout << measure_median_seconds([&] { client.score({}, reference, distorted, check); })
            << '\n';
  pcqa::client::Session session(client, {}, reference);
  std::cout << measure_median_seconds([&] { require_results(session.score(distorted[0])); })
            << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
