// Lets AddressSanitizer see where an Eigen array ends.
//
// Eigen aligns an array by placing it inside a larger block, whose spare bytes would hide a vector
// load that runs over the end. With EIGEN_MALLOC_ALREADY_ALIGNED it asks for the exact size, and
// the linker's --wrap sends it here.
#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

extern "C" void* __wrap_malloc(std::size_t size) { return memalign(EIGEN_MAX_ALIGN_BYTES, size); }

extern "C" void* __wrap_realloc(void* old, std::size_t size) {
  void* const block = __wrap_malloc(size);
  if (block && old) {
    std::memcpy(block, old, std::min(size, malloc_usable_size(old)));
    std::free(old);
  }
  return block;
}
