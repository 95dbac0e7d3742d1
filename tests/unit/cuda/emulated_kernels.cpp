// The product's kernels, compiled for the emulator.
#include "tests/unit/cuda/warp_emulator.h"

// The kernels need the declarations above.
#include "core/cuda/kernels/bvh.cu"
#include "core/cuda/kernels/knn.cu"
#include "core/cuda/kernels/merge.cu"
#include "core/cuda/kernels/pointpca2.cu"
#include "core/cuda/kernels/psnr.cu"
#include "core/cuda/kernels/ties.cu"
