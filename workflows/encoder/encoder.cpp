// One dense layer, at three precisions.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

#include <Eigen/Core>

namespace {

using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

enum Precision : int { float32, int8, bfloat16 };

float to_bfloat16(float value) {
    constexpr std::uint32_t dropped_bits = 16;
    std::uint32_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    bits = (bits + (1U << (dropped_bits - 1))) >> dropped_bits << dropped_bits;
    std::memcpy(&value, &bits, sizeof bits);
    return value;
}

/// For values from -1 to 1.
float to_int8(float value) {
    return std::round(std::clamp(value, -1.0F, 1.0F) * 127) / 127;
}

Matrix rounded(const float* values, int rows, int columns, int precision) {
    Matrix matrix(rows, columns);
    std::transform(values, values + matrix.size(), matrix.data(), [precision](float value) {
        if (precision == float32) return value;
        return precision == int8 ? to_int8(value) : to_bfloat16(value);
    });
    return matrix;
}

}  // namespace

/// `batch` samples of `width` inputs each, times a square matrix of weights.
extern "C" void encode(const float* inputs, const float* weights, float* outputs, int batch, int width, int precision) {
    const Matrix samples = rounded(inputs, batch, width, precision);
    const Matrix layer = rounded(weights, width, width, precision);
    Eigen::Map<Matrix>(outputs, batch, width) = samples.lazyProduct(layer);
}
