#pragma once

namespace pcqa {

// Which attributes of the points are compared.
enum class Channels { kAll, kGeometryOnly, kColourOnly };

}  // namespace pcqa
