// The one thread pool, and the cancellation of work that runs on it.
//
// The caller always works on its own loop, and idle workers join in. A nested loop or a second
// caller therefore shares the same workers and adds none. A forked child starts a pool of its own.
// Results do not depend on the number of threads as long as the tasks are cut without regard to it
// and their sums are added in task order.
#pragma once

#include <functional>

#include "sightkit/rows.h"

namespace sightkit {

inline constexpr int kMostThreads = 1024;

void set_num_threads(int count);

// The threads that a loop started here may use, the caller included.
int num_threads();

// Caps the threads of the loops that the calling thread starts, and returns the cap before.
int limit_this_thread(int count);

// Runs task(0) ... task(count - 1). The first exception stops the loop and is thrown from here.
void parallel_for(Index count, const std::function<void(Index)>& task);

// Runs task(begin, end) over [0, count) in steps of `chunk`.
void parallel_chunks(Index count, Index chunk, const std::function<void(Index, Index)>& task);

// How many items make a task that is worth waking a thread for, if each touches `values` values.
inline Index chunk_for(Index values) {
  constexpr Index kValuesPerTask = 1 << 17;
  return std::max<Index>(1, kValuesPerTask / std::max<Index>(values, 1));
}

// Throws if the surrounding work has been cancelled. Long tasks call it every few milliseconds.
void checkpoint();

// While this lives, checkpoints on its thread call `poll` about twenty times a second. An exception
// from `poll` cancels the work on every thread.
class Interruptible {
 public:
  explicit Interruptible(void (*poll)());
  ~Interruptible();
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;

 private:
  void (*outer_)();
};

}  // namespace sightkit
