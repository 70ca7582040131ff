/* The x86 intrinsics, or in a test build their emulation, so that any CPU tests every back end. */
#ifndef KERNELS_VECTOR_X86_H
#define KERNELS_VECTOR_X86_H

#ifdef TARE_EMULATE_VECTORS
#include "emulated_intrinsics.h"
#else
#include <immintrin.h>
#endif

#endif
