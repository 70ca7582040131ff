/* What a TareSamples holds. */
#ifndef DATA_SAMPLES_H
#define DATA_SAMPLES_H

#include "data/array.h"
#include "data/normalize.h"

struct TareSamples {
    Arena arena;
    TareSampleOptions options;
    Normalization normalization; /* the user's; a count of 0 leaves it to the model */
    TareType bin_type;

    const char *path; /* else the samples are in the bundle */
    Bundle bundle;
    Disk **spools; /* for appended samples, one for each array */
    bool is_appendable;
};

/* Checks and copies the options, which may be NULL. The result lies in its own arena. */
bool samples_create(const TareSampleOptions *options, TareSamples **samples) MUST_CHECK;

bool samples_borrow(TareSamples *samples, const TareArray *arrays, size_t count) MUST_CHECK;

bool samples_append(TareSamples *samples, const TareArray *arrays, size_t count) MUST_CHECK;

#endif
