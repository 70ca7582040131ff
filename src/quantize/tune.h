#include <stdlib.h>
#define TUNE(name, value)                                                                          \
    ({                                                                                             \
        static float v = -12345;                                                                   \
        if (v == -12345) {                                                                         \
            const char *e = getenv("T_" #name);                                                    \
            v = e ? (float)atof(e) : (float)(value);                                               \
        }                                                                                          \
        v;                                                                                         \
    })
#pragma GCC diagnostic ignored "-Wpedantic"
