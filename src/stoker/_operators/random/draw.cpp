// Draws that only the CPU makes: from a list, from the beta distribution, and plain fractions for planning.
#include "_operators/random/draw.h"

#include <algorithm>

#include "_operators/random/draw_runs.h"
#include "_operators/random/philox_run.h"
#include "_operators/random/stream.h"
#include "bindings/kernel.h"
#include "instruction_set.h"

namespace stoker {

struct ChoiceJob {
  i64 count;
  Address output;
  Address source;      // null to give the index itself
  Address cumulative;  // doubles that rise to 1; null for equal chances
  i64 choices, choice_bytes;
  u64 key, position;
  i32 output_type;
};

inline void store_choice(const ChoiceJob& job, i64 index, double unit) {
  const double* limits = at<const double>(job.cumulative);
  i64 chosen = limits ? std::upper_bound(limits, limits + job.choices, unit) - limits : i64(unit * job.choices);
  chosen = lesser(chosen, job.choices - 1);
  if (!job.source) return store(job.output, job.output_type, index, chosen);
  auto copy = [&](i64 size) {
    memcpy(at<u8>(job.output) + index * size, at<const u8>(job.source) + chosen * size, size);
  };
  job.choice_bytes == 4   ? copy(4)
  : job.choice_bytes == 8 ? copy(8)
                          : copy(job.choice_bytes);  // known sizes are one move
}

inline void compute_range(const ChoiceJob& shared, i64 begin, i64 end) {
  const ChoiceJob job = shared;  // a local copy cannot alias the output
  each_run(job.key, job.position, begin, end, [&](i64 first, i64 count, const RandomBits* bits) {
    for (i64 i = 0; i < count; i++) store_choice(job, first + i, unit_interval(bits[i].first));
  });
}

struct BetaJob {
  i64 count;
  Address output;
  u64 key, position;
  double alpha, beta;
  i32 output_type;
};

// By the polar method, which needs no cosine.
static double draw_normal(RandomStream& stream) {
  while (true) {
    double x = stream.between(-1, 1), y = stream.between(-1, 1), square = x * x + y * y;
    if (square > 0 && square < 1) return x * sqrt(-2 * log(square) / square);
  }
}

// Marsaglia and Tsang, "A simple method for generating gamma variables". `shape` is at least 1.
static double draw_gamma(RandomStream& stream, double shape) {
  const double d = shape - 1.0 / 3, c = 1 / sqrt(9 * d);
  while (true) {
    double x = draw_normal(stream), root = 1 + c * x, v = root * root * root;
    if (v <= 0) continue;
    double u = stream.unit(), square = x * x;
    if (u < 1 - 0.0331 * square * square || log(u) < square / 2 + d * (1 - v + log(v))) return d * v;
  }
}

// Both methods work in logarithms where a small parameter would make a power underflow.
static double draw_beta(RandomStream& stream, double alpha, double beta) {
  auto log_power = [&](double shape) { return log(1 - stream.unit()) / shape; };
  while (alpha <= 1 && beta <= 1) {  // Johnk's method, which accepts at least half of its draws
    double log_x = log_power(alpha), log_y = log_power(beta), x = exp(log_x), sum = x + exp(log_y);
    if (sum <= 1) return sum > 1e-200 ? x / sum : 1 / (1 + exp(log_y - log_x));
  }
  auto gamma = [&](double shape) {
    double draw = draw_gamma(stream, shape < 1 ? shape + 1 : shape);
    return shape < 1 ? draw * exp(log_power(shape)) : draw;
  };
  double x = gamma(alpha), y = gamma(beta);
  return x / (x + y);
}

inline void compute_element(const BetaJob& job, i64 index) {
  RandomStream stream(job.key, job.position, u64(index + 1) << 24);  // the first draws are left for draw_fractions
  store(job.output, job.output_type, index, draw_beta(stream, job.alpha, job.beta));
}

// The first draw of each position, from the distribution of the one job, into an array of the job's type.
static void draw_one_each(Span<DrawJob> jobs, Span<i64> positions, Array key_table, Span<u8> output) {
  constexpr i64 kAtOnce = 64;
  const Grid<i64> keys(key_table, positions.size, 1);
  DrawJob job = jobs[0];
  job.output = Address(output.data);
  vectorized([&] {
    for (i64 first = 0; first < positions.size; first += kAtOnce) {
      const i64 count = lesser(kAtOnce, positions.size - first);
      RandomBits bits[kAtOnce];
      u64 own_keys[kAtOnce];
      for (i64 i = 0; i < count; i++) own_keys[i] = keys(first + i);
      for (i64 i = 0; i < count; i++) bits[i] = philox(own_keys[i], positions[first + i], 0);
      if (job.distribution == kBernoulli && job.output_type == kI32) {  // without a branch that chance decides
        for (i64 i = 0; i < count; i++) at<i32>(job.output)[first + i] = unit_interval(bits[i].first) < job.a;
      } else {
        for (i64 i = 0; i < count; i++) store_draw(job, first + i, bits[i]);
      }
    }
  });
}

STOKER_TABLE(CHOICE_JOB, ChoiceJob, count, output, source, cumulative, choices, choice_bytes, key, position,
             output_type);
STOKER_TABLE(BETA_JOB, BetaJob, count, output, key, position, alpha, beta, output_type);
STOKER_TABLE(DRAW_JOB, DrawJob, count, output, choices, key, position, a, b, distribution, output_type);

STOKER_BINDINGS(module) {
  bind_elements<DrawJob>(module, "draw");
  bind_elements<ChoiceJob>(module, "draw_choices");
  bind_elements<BetaJob>(module, "draw_beta");
  module.def("draw_one_each", draw_one_each);
  module.def("draw_fractions", [](Array array, i64 each, Span<i64> positions, u64 key) {
    double* fraction = table<double>(array, positions.size * each).data;
    for (i64 position : positions) {
      RandomStream stream(key, position);
      for (i64 i = 0; i < each; i++) *fraction++ = stream.unit();
    }
  });
}

}  // namespace stoker
