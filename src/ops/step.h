/* A step is an operator made ready to run: shapes resolved, weights packed, kernel chosen. */
#ifndef OPS_STEP_H
#define OPS_STEP_H

#include "graph/graph.h"
#include "kernels/wide/map.h"
#include "ops/window.h"

/* Something that tare computed, but that the user should hear of. */
typedef enum {
    NOTICE_SOFTMAX_SUM = 1 << 0, /* a sum of 512 or more, at which TFLite Micro stops */
} Notice;

/* A kernel that makes each output element from the same element of each of these inputs, all of
 * one width. */
typedef struct {
    MapKernel *kernel;
    const void *settings;
    size_t input_count;
    size_t slots[MAX_MAP_INPUTS];
} Elementwise;

/* Element-wise operators that rework a step's output in place, one after another. Their slots are
 * those of the step's call, or OWN_OUTPUT. */
enum { MOST_FOLLOWERS = 3 };
#define OWN_OUTPUT SIZE_MAX
typedef struct {
    Elementwise items[MOST_FOLLOWERS];
    size_t count, element_size;
} Followers;

/* One thread's share of one execution. Every buffer may be read KERNEL_OVERREAD bytes past its
 * end, and no output overlaps an input. */
typedef struct {
    void *const *inputs; /* by slot; only a variable tensor may be written */
    void *const *outputs;
    void *scratch; /* this thread's alone; aligned, and holding anything */
    size_t first_part, end_part;
    unsigned *notices;          /* this thread's alone, or NULL */
    const Followers *followers; /* or NULL */
} Call;

/* A step that takes followers says this once of every element of its output, as soon as it has
 * written a stretch of them, so that they are still in cache. `count` is not 0. */
void call_finished(const Call *call, size_t first, size_t count);

static inline void call_notice(const Call *call, Notice notice) {
    if (call->notices) *call->notices |= notice;
}

/* Allocates nothing. Fails only on what values alone reveal, such as an index out of range. */
typedef bool StepFunction(const void *parameters, const Call *call);

/* The steps of an unrolled loop pack the same weights. A fused plan points them all to one copy,
 * which then stays in cache. */
typedef struct {
    const void *source; /* in the model */
    const uint8_t *memory;
    size_t first, end;   /* the bytes of it that may be shared */
    const uint8_t *twin; /* set by the plan: memory that is the same there; or NULL */
} PackedWeights;

/* Data that threads made stays with them: a step that reads it takes as many, if it has the parts.
 * So cheap steps are cut too, into parts of about this many elements. */
enum { SMALLEST_PART = 256 };

typedef struct {
    StepFunction *run;
    const void *parameters; /* shared by all threads, so never written once prepared */
    size_t parts;           /* pieces that threads may run apart; how they are dealt out must not
                               change the result. Starts as 1 */
    size_t scratch_size;
    size_t most_threads;  /* that the work repays; 0 for one on each part */
    bool packs_constants; /* `run` reads no constant through its call, so none is copied */
    bool is_view;         /* the output is input 0's bytes, so the engine may skip the step */

    /* For fused plans. */
    Elementwise elementwise;       /* if it has a kernel, all that the step does */
    PackedWeights *packed_weights; /* or NULL */
    bool takes_followers;          /* it has one output, and calls call_finished */
    bool takes_border;             /* it accepted the preparation's border */
} Step;

/* The pixels that a PAD operator puts around an image. */
typedef struct {
    int32_t top, bottom, left, right;
} Border;

typedef struct {
    Arena *arena; /* lives as long as the step */
    const Backend *backend;
    bool single_rounding;
    /* An offer to CONV_2D and DEPTHWISE_CONV_2D, or NULL: input 0 is some image with this border of
     * zeros. A step that accepts is given that image instead, and pads it itself. */
    const Border *border;
} Preparation;

/* Turns the border on offer into the window's own padding. False if there is none. */
bool take_border(const Preparation *preparation, Window *window);

#endif
