/* One program run on every sample of a feed, on all threads. */
#ifndef API_BATCH_H
#define API_BATCH_H

#include "api/program.h"
#include "data/feed.h"
#include "tare/run.h"

typedef struct {
    Arena *arena;
    Job job;
    Program program;
    Feed *feed;
    TareArray *arrays; /* what each output's rows make together; without data */
    size_t *row_sizes;
} Batch;

/* Takes one sample's values of one output, on any thread. */
typedef struct {
    bool (*put)(void *context, size_t output, size_t sample, const void *row);
    void *context;
} RowSink;

/* `arrays` lies in `results`, and the rest in `arena`. */
bool batch_open(Arena *arena, Arena *results, const TareModel *model, const TareSamples *samples,
                const TareRunOptions *options, Batch *batch) MUST_CHECK;

bool batch_run(Batch *batch, RowSink sink) MUST_CHECK;

#endif
