#include "kernels/backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

static bool always(void) {
    return true;
}

#if defined(__x86_64__)
#ifdef TARE_EMULATE_VECTORS /* a test build, in which AVX2 stands in for later instructions */
#define HAS_LATER(present) true
#else
#define HAS_LATER(present) (present)
#endif

static bool has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

static bool has_avxvnni(void) {
    unsigned features[4] = {0};
    __get_cpuid_count(7, 1, &features[0], &features[1], &features[2], &features[3]);
    return has_avx2() && HAS_LATER(features[0] & 1U << 4);
}

static bool has_avx512(void) {
    return has_avx2() &&
           HAS_LATER(__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                     __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"));
}

static bool has_avx512vnni(void) {
    return has_avx512() && HAS_LATER(__builtin_cpu_supports("avx512vnni"));
}
#elif defined(__aarch64__)
static bool has_sdot(void) {
#if defined(__linux__)
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#elif defined(__ARM_FEATURE_DOTPROD)
    return true;
#else
    return false;
#endif
}
#endif

/* Fastest first. */
static const struct {
    Backend backend;
    bool (*is_usable)(void);
} candidates[] = {
#if defined(__x86_64__)
    {{"avx512vnni", WIDE_avx512, DOT_avx512vnni}, has_avx512vnni},
    {{"avx512", WIDE_avx512, DOT_avx2}, has_avx512},
    {{"avxvnni", WIDE_avx2, DOT_avxvnni}, has_avxvnni},
    {{"avx2", WIDE_avx2, DOT_avx2}, has_avx2},
#elif defined(__aarch64__)
    {{"neondot", WIDE_neon, DOT_neondot}, has_sdot},
    {{"neon", WIDE_neon, DOT_neon}, always},
#endif
    {{"portable", WIDE_portable, DOT_portable}, always},
};

bool backend_choose(const Backend **backend) {
    const char *forced = getenv("TARE_BACKEND");
    char usable[128] = "";
    size_t length = 0;
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        if (!candidates[i].is_usable()) continue;
        *backend = &candidates[i].backend;
        if (!forced || !*forced || !strcmp(forced, (*backend)->name)) return true;
        length += (size_t)snprintf(usable + length, sizeof usable - length, "%s%s",
                                   length ? ", " : "", (*backend)->name);
    }
    return FAIL(TARE_INVALID, "TARE_BACKEND is \"%s\", but this CPU runs only: %s", forced, usable);
}
