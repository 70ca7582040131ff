/* Trained weights often hold values so small that their products are denormal, and some CPUs take
 * a hundred times longer over those. LiteRT treats them as zero, and so do the float products. */
#ifndef KERNELS_DENORMALS_H
#define KERNELS_DENORMALS_H

#include <stdint.h>

/* Holds on this thread until the end of the scope. */
#define SCOPED_FLUSH_TO_ZERO()                                                                     \
    __attribute__((cleanup(float_mode_restore), unused)) uint64_t saved_mode = float_mode_flush()

uint64_t float_mode_flush(void);
void float_mode_restore(const uint64_t *mode);

#endif
