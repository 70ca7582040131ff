/* A first, guarded run of a mutated model, which tells whether more work on it would be quick. */
#ifndef TESTS_FUZZ_TRIAL_H
#define TESTS_FUZZ_TRIAL_H

#include "fuzz.h"

typedef struct {
    TareArray *arrays; /* random values for each input */
    size_t count;
} Trial;

/* Makes the samples, and runs them an operator at a time. False if that fails or takes long. */
bool try_model(Arena *arena, Dice *dice, const TareModel *model, size_t samples, Trial *trial);

#endif
