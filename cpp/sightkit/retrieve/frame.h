// Where a keypoint lies, how large it is and which way it points, and the six bytes that store it.
#pragma once

#include <array>
#include <cmath>
#include <numbers>

#include "sightkit/rows.h"

namespace sightkit {

struct Frame {
  float x, y;
  float scale;  // 0 if it is unknown, and then so is the angle.
  float angle;  // In radians.
};

struct Size {
  float width, height;

  float longer() const { return std::max(width, height); }
};

// Two values are the position, in 65,535ths of the image. The third has the angle in its low byte,
// and in its high one how far the scale lies below the image's longer side, in steps of 4%.
class PackedFrame {
 public:
  static constexpr Index kValues = 3;

  static void pack(Frame frame, Size size, std::uint16_t* packed) {
    const float turns = frame.angle / kTurn - std::floor(frame.angle / kTurn);
    const int below =
        frame.scale > 0 ? whole(kPerOctave * std::log2(size.longer() / frame.scale), 1, 255) : 0;
    packed[0] = whole(frame.x / size.width * kLast, 0, kLast);
    packed[1] = whole(frame.y / size.height * kLast, 0, kLast);
    packed[2] = below << 8 | whole(turns * 256, 0, 256) % 256;
  }

  static Frame unpack(const std::uint16_t* packed, Size size) {
    const int below = packed[2] >> 8;
    return {packed[0] * (size.width / kLast), packed[1] * (size.height / kLast),
            below ? size.longer() * std::exp2(-below / kPerOctave) : 0,
            (packed[2] & 255) * (kTurn / 256)};
  }

 private:
  static constexpr float kLast = 65535, kPerOctave = 16, kTurn = 2 * std::numbers::pi_v<float>;

  static int whole(float value, float low, float high) {
    return int((value > low ? std::min(value, high) : low) + 0.5f);  // NaN gives the lowest.
  }
};

inline Frame frame_at(const MatrixView<float>& frames, Index i) {
  return {frames(i, 0), frames(i, 1), frames(i, 2), frames(i, 3)};
}

}  // namespace sightkit
