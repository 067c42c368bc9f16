#include "sightkit/parallel/pool.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#if !defined(_WIN32)
#include <pthread.h>
#endif

namespace sightkit {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kPollInterval = std::chrono::milliseconds(50);
// Loops often follow each other closely, and waking a sleeping thread takes about this long.
constexpr auto kSpinTime = std::chrono::microseconds(100);

struct Cancelled {};

struct Loop {
  const std::function<void(Index)>& task;
  Index count;
  Loop* parent;
  int threads;
  std::atomic<Index> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr error = nullptr;
  int helpers = 0;  // Guarded by the pool's mutex.

  bool has_work() const { return next < count && !failed; }
  bool is_inside(const Loop* outer) const {
    return parent == outer || (parent && parent->is_inside(outer));
  }
  template <class Function>
  void attempt(Function function) {
    try {
      function();
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
};

std::atomic<int> thread_count =
    std::clamp<int>(std::thread::hardware_concurrency(), 1, kMostThreads);
thread_local Loop* current_loop = nullptr;
thread_local int thread_limit = kMostThreads;
thread_local void (*current_poll)() = nullptr;
thread_local Clock::time_point next_poll;

void work_on(Loop& loop) {
  Loop* const outer = std::exchange(current_loop, &loop);
  const int outer_limit = std::exchange(thread_limit, loop.threads);
  loop.attempt([&] {
    for (Index i; (i = loop.next++) < loop.count;) {
      checkpoint();
      loop.task(i);
    }
  });
  current_loop = outer;
  thread_limit = outer_limit;
}

class Pool {
 public:
  void run(Loop& loop) {
    Lock lock(mutex_);
    start_workers();
    open_.push_back(&loop);
    announce();
    lock.unlock();
    work_on(loop);
    lock.lock();
    std::erase(open_, &loop);
    while (loop.helpers > 0) {
      if (help(lock, &loop, 0)) continue;
      wait(lock, /*wake_to_poll=*/true);
      lock.unlock();
      loop.attempt(checkpoint);
      lock.lock();
    }
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  void start_workers() {
    try {
      for (; workers_ < thread_count - 1; ++workers_) {
        std::thread([this, rank = workers_ + 1] {
          for (Lock lock(mutex_);;) {
            if (!help(lock, nullptr, rank)) wait(lock, /*wake_to_poll=*/false);
          }
        }).detach();
      }
    } catch (const std::system_error&) {
      // The system grants no more threads: those that exist do the work.
    }
  }

  // Works on one open loop that is nested in `outer`, or on any if that is null.
  bool help(Lock& lock, const Loop* outer, int rank) {
    const auto found = std::ranges::find_if(open_, [&](const Loop* loop) {
      return rank < loop->threads && loop->has_work() && loop->is_inside(outer);
    });
    if (found == open_.end()) return false;
    Loop& loop = **found;
    ++loop.helpers;
    lock.unlock();
    work_on(loop);
    lock.lock();
    if (--loop.helpers == 0) announce();
    return true;
  }

  void announce() {
    ++changes_;
    changed_.notify_all();
  }

  void wait(Lock& lock, bool wake_to_poll) {
    const auto has_changed = [this, seen = changes_.load()] { return changes_ != seen; };
    lock.unlock();
    for (const auto end = Clock::now() + kSpinTime; !has_changed() && Clock::now() < end;) {
      std::this_thread::yield();
    }
    lock.lock();
    if (wake_to_poll) {
      changed_.wait_for(lock, kPollInterval, has_changed);
    } else {
      changed_.wait(lock, has_changed);
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<std::uint64_t> changes_ = 0;
  std::vector<Loop*> open_;
  int workers_ = 0;
};

// Never destroyed: its workers outlive `main`. A forked child has none of them and may find the
// mutex held, so it abandons the parent's pool.
Pool* pool = [] {
#if !defined(_WIN32)
  pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
#endif
  return new Pool;
}();

}  // namespace

void set_num_threads(int count) { thread_count = std::clamp(count, 1, kMostThreads); }

int num_threads() { return std::min(thread_limit, thread_count.load()); }

int limit_this_thread(int count) { return std::exchange(thread_limit, std::max(count, 1)); }

void parallel_for(Index count, const std::function<void(Index)>& task) {
  Loop loop{task, count, current_loop, num_threads()};
  if (count > 1 && loop.threads > 1) {
    pool->run(loop);
  } else {
    work_on(loop);
  }
  if (loop.failed) std::rethrow_exception(loop.error);
}

void parallel_chunks(Index count, Index chunk, const std::function<void(Index, Index)>& task) {
  parallel_for(divide_up(count, chunk),
               [&](Index i) { task(i * chunk, std::min(count, (i + 1) * chunk)); });
}

void checkpoint() {
  for (const Loop* loop = current_loop; loop; loop = loop->parent) {
    if (loop->failed) throw Cancelled{};
  }
  if (current_poll && Clock::now() >= next_poll) {
    current_poll();
    next_poll = Clock::now() + kPollInterval;
  }
}

Interruptible::Interruptible(void (*poll)()) : outer_(std::exchange(current_poll, poll)) {
  next_poll = Clock::now() + kPollInterval;
}

Interruptible::~Interruptible() { current_poll = outer_; }

}  // namespace sightkit
