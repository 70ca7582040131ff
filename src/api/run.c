#include "report/run.h"
#include "api/batch.h"
#include "api/model.h"
#include "base/numbers.h"
#include "data/npz_writer.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct TareOutputs {
    Arena arena;
    TareArray *arrays;
    size_t count;
};

static const TareRunOptions defaults;

static bool put_in_memory(void *context, size_t output, size_t sample, const void *row) {
    const Batch *batch = context;
    size_t size = batch->row_sizes[output];
    memcpy((char *)batch->arrays[output].data + sample * size, row, size);
    return true;
}

static bool run_to_memory(const TareModel *model, const TareSamples *samples,
                          const TareRunOptions *options, TareOutputs *outputs) {
    TRY(outputs || FAIL(TARE_NO_MEMORY, "out of memory for the outputs"));
    SCOPED_ARENA(arena);
    Batch batch;
    TRY(batch_open(&arena, &outputs->arena, model, samples, options, &batch));
    outputs->arrays = batch.arrays;
    outputs->count = batch.program.output_count;
    for (size_t i = 0; i < outputs->count; i++)
        TRY(batch.arrays[i].data =
                arena_allocate(&outputs->arena, feed_count(batch.feed), batch.row_sizes[i]));
    return batch_run(&batch, (RowSink){put_in_memory, &batch});
}

TareStatus tare_run(const TareModel *model, const TareSamples *samples,
                    const TareRunOptions *options, TareOutputs **outputs) {
    *outputs = calloc(1, sizeof **outputs);
    if (run_to_memory(model, samples, options ? options : &defaults, *outputs)) return TARE_OK;
    tare_outputs_free(*outputs);
    *outputs = NULL;
    return status_of(false);
}

const TareArray *tare_outputs_arrays(const TareOutputs *outputs, size_t *count) {
    *count = outputs->count;
    return outputs->arrays;
}

void tare_outputs_free(TareOutputs *outputs) {
    if (!outputs) return;
    arena_free(&outputs->arena);
    free(outputs);
}

static bool put_in_file(void *context, size_t output, size_t sample, const void *row) {
    return npz_writer_put(context, output, sample, row);
}

static bool require_fitting_name(const char *path) {
    static const char *const others[] = {".npy",  ".csv", ".tsv",   ".txt",
                                         ".json", ".bin", ".tflite"};
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(others); i++)
        REQUIRE(strcasecmp(extension, others[i]) != 0,
                "%s would hold an .npz archive, with an array for each output; name it .npz", path);
    return true;
}

static bool run_to_file(const TareModel *model, const TareSamples *samples,
                        const TareRunOptions *options, const char *path, TareReport *report) {
    SCOPED_ARENA(arena);
    Batch batch;
    OutputFile *file = NULL;
    NpzWriter *writer = NULL;
    Written *written = NULL;
    TRY(model_guard_source(model, path) && samples_guard_source(samples, path));
    TRY(require_fitting_name(path) && output_open(&arena, path, &file));
    TRY(batch_open(&arena, &report->arena, model, samples, options, &batch));
    TRY(ALLOCATE(&report->arena, written, 1));
    report->result = written;
    *written = (Written){arena_format(&report->arena, "%s", path), feed_count(batch.feed),
                         batch.program.output_count, batch.arrays};
    TRY(written->path &&
        npz_writer_open(&arena, file, batch.arrays, written->array_count, &writer));
    return batch_run(&batch, (RowSink){put_in_file, writer}) && npz_writer_commit(writer);
}

TareStatus tare_run_to_file(const TareModel *model, const TareSamples *samples,
                            const TareRunOptions *options, const char *path, TareReport **report) {
    TareReport *made = report_new(&run_renderers);
    return report_finish(
        made, made && run_to_file(model, samples, options ? options : &defaults, path, made),
        report);
}
