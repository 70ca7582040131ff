/* The inside of a TareModel. */
#ifndef API_MODEL_H
#define API_MODEL_H

#include <stdatomic.h>

#include "graph/graph.h"
#include "tare/model.h"

struct TareModel {
    Arena arena;
    atomic_size_t references;
    const char *path; /* NULL unless it was loaded from a file */
    Bytes file;
    const Model *model;
};

/* Reads `file`, which lies in `arena`, without a copy. Takes over all that the arena holds and
 * leaves it empty, even on failure. */
bool model_adopt(Arena *arena, Bytes file, TareModel **model) MUST_CHECK;

/* Keeps the model alive until the arena is freed. */
bool model_retain(Arena *arena, const TareModel *model) MUST_CHECK;

/* Fails if writing to `path` would replace the file that the model came from. */
bool model_guard_source(const TareModel *model, const char *path) MUST_CHECK;

#endif
