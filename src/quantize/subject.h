/* The graph that is being quantized, with its samples: what every pass is given. */
#ifndef QUANTIZE_SUBJECT_H
#define QUANTIZE_SUBJECT_H

#include "data/feed.h"
#include "engine/engine.h"
#include "kernels/wide/statistics.h"
#include "quantize/recipe.h"

typedef struct {
    const size_t *items; /* numbers in the feed */
    size_t count;
} SampleList;

typedef struct {
    const TareRecipe *recipe;
    const Job *job;
    const StatisticsKernels *kernels;

    Graph *graph; /* in float, simplified, and fit to write */
    /* Its settled copy. Tensors have the same indices in both. */
    const Graph *runnable;

    const Feed *feed;
    SampleList usable;   /* all that are neither broken nor outliers */
    SampleList fitting;  /* those of them that weights may be fitted to, in a shuffled order */
    SampleList held_out; /* those that the result is proved on */
} Subject;

/* A copy without the shape arithmetic that dynamic dimensions keep in a written graph. */
bool settle_copy(Arena *arena, const Graph *graph, Graph **runnable) MUST_CHECK;

/* A runner for each thread of the job. */
bool subject_runners(Arena *arena, const Subject *subject, const Plan *plan,
                     Runner ***runners) MUST_CHECK;

/* Puts a sample into a runner, in its first state. */
bool subject_load(const Subject *subject, size_t sample, Runner *runner) MUST_CHECK;

/* The time of one run, in multiply-accumulates. Writing an element costs as much as several. */
enum { ELEMENT_WORK = 12 };
double graph_work(const Graph *graph);

/* How many of the fitting samples a pass may take: `share` of all, no fewer than `least`, and more
 * where the model is so small that they cost nothing. */
size_t subject_affordable_samples(const Subject *subject, size_t least, double share);

/* Memory for one sample. */
bool allocate_inputs(Arena *arena, const Graph *graph, void ***inputs) MUST_CHECK;

/* Whether the tensor holds real numbers that change from one sample to the next. */
bool is_real_activation(const Tensor *tensor);

/* Whether the application can change these axes' sizes. Converters mark more than that where only
 * the batch is dynamic. */
bool may_resize(const Graph *graph, const Tensor *tensor, unsigned axes);

/* The input or output of that name, or any tensor of that name; NULL if there is none. */
Tensor *find_named_tensor(const Graph *graph, const char *name);

#endif
