"""What this CPU can run."""

from common.vector cimport VECTOR_PATH

cdef extern from *:
    """
    #if defined(__x86_64__)
    #define runs_baseline() __builtin_cpu_supports("ssse3")
    #define runs_wide() __builtin_cpu_supports("avx2")
    #elif defined(__arm__)
    #include <sys/auxv.h>
    #define runs_baseline() 1
    #define runs_wide() ((getauxval(AT_HWCAP) & HWCAP_ARM_NEON) != 0)
    #else
    #define runs_baseline() 1
    #define runs_wide() 0
    #endif
    """
    bint runs_baseline()
    bint runs_wide()


def runs_baseline_build():
    return runs_baseline()


def runs_wide_build():
    return runs_wide()


def vector_path():
    return VECTOR_PATH.decode()
