/* What one input of a graph takes, and turning values into it. */
#ifndef DATA_TARGET_H
#define DATA_TARGET_H

#include "data/normalize.h"
#include "tare/samples.h"

typedef struct {
    const char *name, *tensor_name;
    TareType type;
    Shape shape;
    uint8_t dynamic_axes;
    bool may_be_absent;
    bool is_quantized;
    TareAffine affine;

    /* Where an image's axes would be. A grey image may have no channel axis, which is then -1. */
    bool fits_image;
    int height_axis, channel_axis;

    Normalization stated;        /* by the model's metadata */
    Normalization normalization; /* to apply */
} Target;

bool target_describe(const Graph *graph, size_t input, Target *target) MUST_CHECK;

size_t target_colors(const Target *target);
bool target_is_channels_first(const Target *target);

/* Whether values of this type need no conversion. */
bool target_takes(const Target *target, TareType type);

/* Normalizes, quantizes or narrows one sample, whose values are in the input's order. Float32
 * values may be normalized in place. */
bool target_convert(const Target *target, TareType type, const void *values, void *to) MUST_CHECK;

/* Real zeros. */
bool target_clear(const Target *target, void *to) MUST_CHECK;

/* Any type_is_sample type as doubles. */
void widen_values(TareType type, const void *values, size_t count, double *to);

#endif
