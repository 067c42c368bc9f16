// Says which instruction sets this processor and its operating system can run. A module of its own,
// so that the choice is made before any code for one of them is loaded.
#include <pybind11/pybind11.h>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__linux__)
#include <sys/auxv.h>
#endif

namespace {

// From the slowest to the fastest, under the names that CMakeLists.txt builds.
pybind11::list supported_levels() {
  pybind11::list levels;
  levels.append("baseline");
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2")) {
    return levels;
  }
  levels.append("avx2");
  unsigned features = 0, unused = 0;
  constexpr unsigned kAvxVnni = 1 << 4;
  if (__get_cpuid_count(7, 1, &features, &unused, &unused, &unused) && (features & kAvxVnni)) {
    levels.append("avx2vnni");
  }
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni")) {
    levels.append("avx512");
  }
#elif defined(__APPLE__)
  levels.append("dotprod");  // Every Arm Mac has it.
#elif defined(__linux__)
  if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) levels.append("dotprod");
#endif
  return levels;
}

}  // namespace

PYBIND11_MODULE(_cpu, module) { module.def("supported_levels", supported_levels); }
