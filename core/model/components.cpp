#include "core/model/components.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/model/forest.h"
#include "core/model/vector_tanh.h"
#include "pcqa/v1/model.pb.h"

namespace pcqa {
namespace {

// Stored row after row, which Eigen sees as one column for each row.
using TransposedMatrixView = Eigen::Map<const Eigen::MatrixXd>;
using VectorView = Eigen::Map<const Eigen::VectorXd>;

// Measured against a multiply-add inside a matrix product.
constexpr std::int64_t kTreeLevelCost = 12;
constexpr std::int64_t kActivationCost = 16;

Eigen::MatrixXd multiply_densely(const TransposedMatrixView& weights, const Eigen::MatrixXd& rows) {
  return weights.transpose() * rows;
}

// The first row is a full product. Each later row updates the previous one's result with the few
// inputs in which the rows of a breakdown differ.
Eigen::MatrixXd multiply_incrementally(const TransposedMatrixView& weights,
                                       const TransposedMatrixView& rows) {
  Eigen::MatrixXd products(weights.cols(), rows.cols());
  products.col(0) = multiply_densely(weights, rows.col(0));
  for (Eigen::Index row = 1; row < rows.cols(); ++row) {
    products.col(row) = products.col(row - 1);
    for (Eigen::Index input = 0; input < rows.rows(); ++input) {
      const double change = rows(input, row) - rows(input, row - 1);
      if (change != 0) products.col(row) += change * weights.row(input).transpose();
    }
  }
  return products;
}

// A single row is a score, whose digits are fixed by Eigen's exp. Several rows are a breakdown.
void apply_tanh(Eigen::MatrixXd& values) {
  if (values.cols() > 1) return apply_vector_tanh(std::span(values.data(), values.size()));
  values = 1 - 2 / ((2 * values.array()).exp() + 1);
}

Eigen::VectorXd evaluate_network(const v1::Network& network, const TransposedMatrixView& rows) {
  Eigen::MatrixXd values = rows;
  for (const auto& layer : network.layers()) {
    const TransposedMatrixView weights(layer.weights().data(), values.rows(), layer.biases_size());
    values = &layer == &network.layers(0) ? multiply_incrementally(weights, rows)
                                          : multiply_densely(weights, values);
    values.colwise() += VectorView(layer.biases().data(), layer.biases_size());
    if (layer.activation() == v1::Network::ACTIVATION_RELU) {
      values = values.cwiseMax(0.0);
    } else if (layer.activation() == v1::Network::ACTIVATION_TANH) {
      apply_tanh(values);
    }
  }
  return values.row(0);
}

Eigen::VectorXd evaluate_forest(const v1::Forest& forest, const TransposedMatrixView& rows) {
  Eigen::VectorXd outputs = Eigen::VectorXd::Zero(rows.cols());
  accumulate_forest(forest, std::span(rows.data(), rows.size()),
                    std::span(outputs.data(), outputs.size()));
  return outputs;
}

Eigen::VectorXd compute_squared_distances(const google::protobuf::RepeatedField<double>& points,
                                          const TransposedMatrixView& rows, Eigen::Index row) {
  const TransposedMatrixView all(points.data(), rows.rows(), points.size() / rows.rows());
  return (all.colwise() - rows.col(row)).colwise().squaredNorm();
}

Eigen::VectorXd evaluate_neighbours(const v1::Neighbours& neighbours,
                                    const TransposedMatrixView& rows) {
  Eigen::VectorXd outputs = Eigen::VectorXd::Zero(rows.cols());
  std::vector<int> order(neighbours.values_size());
  std::ranges::iota(order, 0);
  for (Eigen::Index row = 0; row < rows.cols(); ++row) {
    const Eigen::VectorXd distances = compute_squared_distances(neighbours.points(), rows, row);
    std::partial_sort(
        order.begin(), order.begin() + neighbours.k(), order.end(),
        [&](int a, int b) { return std::pair(distances[a], a) < std::pair(distances[b], b); });
    for (const int point : std::span(order).first(neighbours.k())) {
      outputs[row] += neighbours.values(point);
    }
  }
  return outputs / neighbours.k();
}

Eigen::VectorXd evaluate_radial_basis(const v1::RadialBasis& basis,
                                      const TransposedMatrixView& rows) {
  const VectorView weights(basis.weights().data(), basis.weights_size());
  Eigen::VectorXd outputs(rows.cols());
  for (Eigen::Index row = 0; row < rows.cols(); ++row) {
    const Eigen::VectorXd distances = compute_squared_distances(basis.points(), rows, row);
    outputs[row] = weights.dot((-basis.gamma() * distances).array().exp().matrix());
  }
  return outputs;
}

Eigen::VectorXd evaluate_component(const v1::ModelComponent& component,
                                   const TransposedMatrixView& rows) {
  if (component.has_network()) return evaluate_network(component.network(), rows);
  if (component.has_forest()) return evaluate_forest(component.forest(), rows);
  if (component.has_neighbours()) return evaluate_neighbours(component.neighbours(), rows);
  return evaluate_radial_basis(component.radial_basis(), rows);
}

}  // namespace

void accumulate_component(const v1::ModelComponent& component, std::span<const double> inputs,
                          std::span<double> sums) {
  const auto count = std::ssize(sums);
  const TransposedMatrixView rows(inputs.data(), std::ssize(inputs) / count, count);
  Eigen::Map<Eigen::VectorXd>(sums.data(), count) +=
      component.weight() * evaluate_component(component, rows);
}

std::int64_t estimate_component_cost(const v1::ModelComponent& component) {
  // The unset members of the oneof are empty.
  std::int64_t cost = component.neighbours().points_size() + component.radial_basis().points_size();
  for (const auto& layer : component.network().layers()) {
    cost += layer.weights_size() + kActivationCost * layer.biases_size();
  }
  for (const auto& tree : component.forest().trees()) {
    cost += kTreeLevelCost * std::lround(std::log2(tree.values_size()));
  }
  return cost;
}

}  // namespace pcqa
