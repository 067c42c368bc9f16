// Kernel rows under one limit on their total size. The least recently used go first.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "sightkit/rows.h"

namespace sightkit {

class RowCache {
 public:
  // A row stays valid for whoever holds it, also after the cache has dropped it.
  using Row = std::shared_ptr<float[]>;

  explicit RowCache(Index bytes) : capacity_(bytes / Index{sizeof(float)}) {}

  Index capacity() const { return capacity_; }  // In values.

  // Null if absent.
  Row find(Index key) {
    const std::scoped_lock lock(mutex_);
    const auto found = places_.find(key);
    if (found == places_.end()) return nullptr;
    by_age_.splice(by_age_.end(), by_age_, found->second);
    return found->second->row;
  }

  // Makes room for a row that is about to be computed.
  Row allocate(Index size) {
    {
      const std::scoped_lock lock(mutex_);
      while (used_ + size > capacity_ && !by_age_.empty()) {
        Entry& oldest = by_age_.front();
        used_ -= oldest.size;
        places_.erase(oldest.key);
        by_age_.pop_front();
      }
      used_ += size;
    }
    return Row(new float[size]);
  }

  void insert(Index key, Row row, Index size) {
    const std::scoped_lock lock(mutex_);
    if (places_.contains(key)) {
      used_ -= size;  // Another thread computed it too.
    } else {
      places_[key] = by_age_.insert(by_age_.end(), {key, std::move(row), size});
    }
  }

 private:
  struct Entry {
    Index key;
    Row row;
    Index size;
  };

  std::mutex mutex_;
  std::list<Entry> by_age_;
  std::unordered_map<Index, std::list<Entry>::iterator> places_;
  Index capacity_, used_ = 0;
};

}  // namespace sightkit
