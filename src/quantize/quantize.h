/* A float model in, a checked file out. */
#ifndef QUANTIZE_QUANTIZE_H
#define QUANTIZE_QUANTIZE_H

#include "quantize/account.h"

typedef struct {
    const Model *source;
    const TareSamples *samples; /* or NULL */
    const TareRecipe *recipe;
    TareMonitor monitor;
} Request;

/* The file and the account may have arenas of their own. */
bool quantize_model(const Request *request, Arena *file_arena, Bytes *file, Arena *account_arena,
                    Account *account) MUST_CHECK;

#endif
