/* What a TareSamples holds. */
#ifndef DATA_SAMPLES_H
#define DATA_SAMPLES_H

#include "data/array.h"
#include "data/normalize.h"

/* The arrays that the caller gave for one signature, or for any if that is NULL. */
typedef struct {
    const char *signature;
    Bundle bundle;
} GivenArrays;

struct TareSamples {
    Arena arena;
    TareSampleOptions options;
    Normalization normalization; /* the user's; a count of 0 leaves it to the model */
    TareType bin_type;

    const char *path; /* else the samples are in `given` */
    GivenArrays *given;
    size_t given_count;
    Array *labels; /* or NULL */
    bool is_appendable;
};

/* Checks and copies the options, which may be NULL. The result lies in its own arena. */
bool samples_create(const TareSampleOptions *options, TareSamples **samples) MUST_CHECK;

bool samples_borrow(TareSamples *samples, const TareArray *arrays, size_t count) MUST_CHECK;

bool samples_append(TareSamples *samples, const char *signature, const TareArray *arrays,
                    size_t count) MUST_CHECK;

bool samples_set_labels(TareSamples *samples, const TareArray *labels) MUST_CHECK;

/* NULL if none were given under that very signature. */
Bundle *samples_bundle(const TareSamples *samples, const char *signature);

#endif
