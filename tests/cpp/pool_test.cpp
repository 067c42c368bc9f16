// Drives the thread pool in every way that threads meet in it, for ThreadSanitizer to watch.
//
// Tasks write plain variables on purpose: only the pool orders those writes before they are read.
#include "sightkit/parallel/pool.h"

#include <atomic>
#include <iostream>
#include <numeric>
#include <thread>
#include <vector>

namespace {

using namespace sightkit;

struct Stop {};

template <class Function>
bool is_stopped(Function function) {
  try {
    function();
  } catch (const Stop&) {
    return true;
  }
  return false;
}

[[noreturn]] void work_until_cancelled() {
  for (;; std::this_thread::yield()) checkpoint();
}

// Counts the leaves of loops that are nested `depth` deep.
Index count_leaves(int depth, Index branches) {
  if (depth == 0) {
    std::this_thread::yield();  // Lets workers join in, however few cores there are.
    return 1;
  }
  std::vector<Index> counts(branches);
  parallel_for(branches, [&](Index i) { counts[i] += count_leaves(depth - 1, branches); });
  return std::reduce(counts.begin(), counts.end());
}

void each_task_runs_once() {
  for (const Index count : {0, 1, 2, 100}) {
    require(count_leaves(1, count) == count, "a task was lost or repeated");
  }
  require(count_leaves(3, 4) == 64, "a nested task was lost or repeated");
}

void callers_share_the_pool_while_it_is_resized() {
  const int before = num_threads();
  std::vector<Index> counts(4);
  std::vector<std::thread> callers;
  for (int i = 0; i < std::ssize(counts); ++i) {
    callers.emplace_back([&, i] {
      limit_this_thread(2 * i + 1);
      set_num_threads(before + i);
      counts[i] = count_leaves(2, 6);
    });
  }
  for (std::thread& caller : callers) caller.join();
  set_num_threads(before);
  require(counts == std::vector<Index>(4, 36), "callers disturbed each other");
}

void an_error_cancels_nested_work() {
  const auto task = [](Index i) {
    if (i > 0) return parallel_for(3, [](Index) { work_until_cancelled(); });
    count_leaves(1, 8);
    throw Stop{};
  };
  require(is_stopped([&] { parallel_for(16, task); }), "the error was lost");
}

void one_of_many_errors_is_thrown() {
  const auto task = [](Index) {
    std::this_thread::yield();
    throw Stop{};
  };
  require(is_stopped([&] { parallel_for(16, task); }), "the errors were lost");
}

// With `caller_works` off, the caller has only to wait for the workers, and must poll meanwhile.
void a_poll_cancels_every_thread(bool caller_works) {
  const Interruptible interruptible([] { throw Stop{}; });
  const auto caller = std::this_thread::get_id();
  std::atomic<bool> has_worker = false;
  const auto task = [&](Index) {
    if (std::this_thread::get_id() != caller) {
      has_worker = true;
      work_until_cancelled();
    }
    if (caller_works || num_threads() == 1) work_until_cancelled();
    while (!has_worker) std::this_thread::yield();
  };
  require(is_stopped([&] { parallel_for(16, task); }), "the poll's error was lost");
}

}  // namespace

int main() {
  constexpr int kRounds = 30;
  for (const int threads : {1, 2, 7}) {
    set_num_threads(threads);
    for (int round = 0; round < kRounds; ++round) {
      each_task_runs_once();
      callers_share_the_pool_while_it_is_resized();
      an_error_cancels_nested_work();
      one_of_many_errors_is_thrown();
    }
    a_poll_cancels_every_thread(/*caller_works=*/true);
    a_poll_cancels_every_thread(/*caller_works=*/false);
    std::cout << "The pool passed on " << threads << " threads\n";
  }
}
