/* Writes the float model as the quantizer has it just before lowering: rewritten and equalized.
 *
 *     equalize_model MODEL SAMPLES OUTPUT */
#include <stdio.h>

#include "base/file.h"
#include "quantize/attempt.h"
#include "quantize/equalize/equalize.h"
#include "quantize/rewrite/rewrite.h"
#include "quantize/simplify/simplify.h"
#include "tflite/tflite.h"

static void free_samples(void *samples) {
    tare_samples_free(samples);
}

static bool open_subject(Arena *arena, char **paths, Subject *subject) {
    Bytes file;
    Model *model;
    TareSamples *samples;
    Feed *feed;
    Graph *runnable;
    const Backend *backend;
    TRY(file_read(arena, paths[0], &file) && tflite_read(arena, file, &model));
    TRY(tare_samples_from_path(paths[1], NULL, &samples) == TARE_OK);
    TRY(arena_defer(arena, free_samples, samples) && backend_choose(&backend));
    TRY(simplify_model(model, &(SimplifyOptions){0}));
    TRY(rewrite_graph(subject->recipe, model->graphs[0]) &&
        settle_copy(arena, model->graphs[0], &runnable));
    TRY(feed_open(arena, samples, runnable, subject->job, &feed));
    *subject = (Subject){subject->recipe,  subject->job, WIDE_KERNELS(statistics_kernels, backend),
                         model->graphs[0], runnable,     feed};
    return true;
}

static bool run(char **paths) {
    SCOPED_ARENA(arena);
    TareRecipe recipe = recipe_defaults();
    Subject subject = {&recipe, &(Job){0}};
    Study study;
    Draft first, draft;
    Bytes file;
    TRY(recipe_resolve(&recipe) && open_subject(&arena, paths, &subject));
    TRY(study_subject(&arena, &subject, &study) && study_sensitivity(&arena, &subject, &study) &&
        draft_precisions(&subject, &first));
    TRY(draft_ranges(&subject, &study, &first) && draft_clone(&arena, &first, &draft));
    TRY(equalize(&subject, &study, &draft) && finish_model(draft.graph->model));
    return tflite_write(&arena, draft.graph->model, &file) && file_write(paths[2], file);
}

int main(int count, char **arguments) {
    if (count == 4 ? run(arguments + 1) : FAIL(TARE_INVALID, "expected three arguments")) return 0;
    (void)fprintf(stderr, "%s\n", tare_error_message());
    return 2;
}
