// Medians by merging sorted runs (Batcher's odd-even merge), with no branches, so that a value can be a vector. Once
// all is unrolled, the compiler drops the comparisons that no median needs, and shares those that neighbours repeat.
#pragma once
#include "_device/portable.h"

#ifdef __CUDACC__
#define STOKER_UNROLL_FULLY STOKER_UNROLL
#else
#define STOKER_UNROLL_FULLY _Pragma("GCC unroll 64")
#endif

namespace stoker::filters {

template <i32 kFirst, i32 kSecond, i32 kStride = 1, class Value>
STOKER_SHARED void merge(const Value* first, const Value* second, Value* merged) {
  if constexpr (kFirst == 0 || kSecond == 0) {
    STOKER_UNROLL_FULLY
    for (i32 i = 0; i < kFirst + kSecond; i++) merged[i] = (kFirst ? first : second)[i * kStride];
  } else if constexpr (kFirst + kSecond == 2) {
    merged[0] = lesser(*first, *second), merged[1] = greater(*first, *second);
  } else {
    constexpr i32 kOdd = kFirst / 2 + kSecond / 2, kEven = kFirst + kSecond - kOdd;
    Value even[kEven], odd[kOdd];
    merge<(kFirst + 1) / 2, (kSecond + 1) / 2, 2 * kStride>(first, second, even);
    merge<kFirst / 2, kSecond / 2, 2 * kStride>(first + kStride, second + kStride, odd);
    merged[0] = even[0];
    STOKER_UNROLL_FULLY
    for (i32 i = 0; i < (kFirst + kSecond - 1) / 2; i++) merge<1, 1>(odd + i, even + i + 1, merged + 2 * i + 1);
    if (kEven != kOdd + 1) merged[kFirst + kSecond - 1] = kEven == kOdd ? odd[kOdd - 1] : even[kEven - 1];
  }
}

// Merges kRuns sorted runs of kLength. Runs 0 and 1 meet first, as do 2 and 3, and so on.
template <i32 kRuns, i32 kLength, class Value>
STOKER_SHARED void merge_runs(const Value* runs, Value* merged) {
  if constexpr (kRuns == 1) {
    merge<kLength, 0>(runs, runs, merged);
  } else {
    constexpr i32 kFirst = kRuns == 2 ? 1 : (kRuns + 2) / 4 * 2, kSecond = kRuns - kFirst;
    Value first[kFirst * kLength], second[kSecond * kLength];
    merge_runs<kFirst, kLength>(runs, first);
    merge_runs<kSecond, kLength>(runs + kFirst * kLength, second);
    merge<kFirst * kLength, kSecond * kLength>(first, second, merged);
  }
}

// The medians of an even number of windows, each a row below the last. `read(y, x)` counts from the first one's corner.
template <i32 kHeight, i32 kWidth, i32 kCount, class Value, class Read>
STOKER_SHARED void find_medians(Value* medians, const Read& read) {
  constexpr i32 kMiddle = kHeight * kWidth / 2;
  Value rows[(kCount + kHeight - 1) * kWidth];
  STOKER_UNROLL_FULLY
  for (i32 y = 0; y < kCount + kHeight - 1; y++) {
    Value row[kWidth];
    STOKER_UNROLL_FULLY
    for (i32 x = 0; x < kWidth; x++) row[x] = read(y, x);
    merge_runs<kWidth, 1>(row, rows + y * kWidth);
  }
  STOKER_UNROLL_FULLY
  for (i32 y = 0; y < kCount; y += 2) {
    if constexpr (kHeight == 1) {
      medians[y] = rows[y * kWidth + kMiddle], medians[y + 1] = rows[(y + 1) * kWidth + kMiddle];
    } else {
      // Two windows have all but one row in common.
      Value common[(kHeight - 1) * kWidth];
      merge_runs<kHeight - 1, kWidth>(rows + (y + 1) * kWidth, common);
      STOKER_UNROLL_FULLY
      for (i32 i = 0; i < 2; i++) {
        const Value* own = rows + (y + i * kHeight) * kWidth;
        Value median = common[kMiddle];
        STOKER_UNROLL_FULLY
        for (i32 x = 0; x < kWidth; x++) median = lesser(median, greater(own[x], common[kMiddle - 1 - x]));
        medians[y + i] = median;
      }
    }
  }
}

}  // namespace stoker::filters
