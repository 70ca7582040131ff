#include "ops/math/reduction.h"

#include <string.h>

#include "base/numbers.h"

enum { MOST_RESULTS = 256 }; /* in one block */

typedef struct {
    size_t size, stride;
} Run;

/* Axes of one kind, merged where they adjoin, innermost first. */
typedef struct {
    Run runs[MAX_RANK];
    size_t count;
    size_t outer; /* the product of all sizes but the first */
} Runs;

/* A block is some results along the innermost kept run. */
typedef struct {
    Reduction reduction;
    Runs kept, folded;
    bool is_across;
    size_t block_results, blocks_in_run, blocks, parts;
} Walk;

Reduction reduction_of(const Shape *shape, AxisSet axes, Fold fold, TareType type,
                       const Preparation *preparation) {
    const FoldKernels *kernels = WIDE_KERNELS(fold_kernels, preparation->backend);
    const Folder *folders = kernels->uint8s;
    if (type == TARE_FLOAT32) folders = kernels->floats;
    if (type == TARE_INT8) folders = kernels->int8s;
    if (type == TARE_INT16) folders = kernels->int16s;
    return (Reduction){*shape, axes, folders[fold], type_bytes(type, 1), sizeof(int32_t)};
}

size_t reduction_terms(const Reduction *reduction) {
    size_t terms = 1;
    for (int axis = 0; axis < reduction->shape.rank; axis++)
        if (reduction->axes >> axis & 1) terms *= (size_t)reduction->shape.dims[axis];
    return terms;
}

static size_t outer_offset(const Runs *runs, size_t index) {
    size_t offset = 0;
    for (const Run *run = runs->runs + 1; index; index /= run++->size)
        offset += index % run->size * run->stride;
    return offset;
}

static void fold_block(const Walk *walk, size_t index, const Call *call) {
    const Reduction *reduction = &walk->reduction;
    Run kept = walk->kept.runs[0], folded = walk->folded.runs[0];
    size_t outer = index / walk->blocks_in_run;
    size_t first = index % walk->blocks_in_run * walk->block_results;
    FoldBlock block = {MIN(walk->block_results, kept.size - first), folded.size,
                       walk->is_across ? kept.stride : folded.stride};

    void *results = call->scratch;
    memcpy(results, &reduction->folder.identity, reduction->result_size);
    repeat_elements(results, reduction->result_size, 1, block.results);
    FoldKernel *kernel = walk->is_across ? reduction->folder.across : reduction->folder.down;
    size_t start = outer_offset(&walk->kept, outer) + first * kept.stride;
    for (size_t i = 0; i < walk->folded.outer && block.terms; i++) {
        size_t offset = start + outer_offset(&walk->folded, i);
        kernel(&block, (const char *)call->inputs[0] + offset * reduction->input_size, results);
    }

    const Map *finish = &reduction->finish;
    size_t size = finish->kernel ? finish->element_size : reduction->result_size;
    char *output = (char *)call->outputs[0] + (outer * kept.size + first) * size;
    if (finish->kernel)
        finish->kernel(finish->settings, (const void *[]){results}, output, block.results);
    else
        memcpy(output, results, block.results * size);
}

static bool run(const void *parameters, const Call *call) {
    const Walk *walk = parameters;
    size_t end = walk->blocks * call->end_part / walk->parts;
    for (size_t block = walk->blocks * call->first_part / walk->parts; block < end; block++)
        fold_block(walk, block, call);
    return true;
}

static void merge_axes(Walk *walk) {
    const Reduction *reduction = &walk->reduction;
    const Runs none = {.runs = {{1, 1}}, .outer = 1};
    walk->kept = walk->folded = none;
    const Runs *last = NULL;
    size_t stride = 1;
    for (int axis = reduction->shape.rank; axis--;) {
        size_t size = (size_t)reduction->shape.dims[axis];
        if (size == 1) continue;
        Runs *runs = reduction->axes >> axis & 1 ? &walk->folded : &walk->kept;
        if (!last) walk->is_across = runs == &walk->folded;
        if (runs != last) runs->runs[runs->count++] = (Run){1, stride};
        runs->runs[runs->count - 1].size *= size;
        if (runs->count > 1) runs->outer *= size;
        stride *= size;
        last = runs;
    }
}

bool reduction_prepare(const Reduction *reduction, Arena *arena, Step *step) {
    Walk *walk;
    TRY(ALLOCATE(arena, walk, 1));
    walk->reduction = *reduction;
    merge_axes(walk);
    size_t run_results = walk->kept.runs[0].size, terms = MAX(reduction_terms(reduction), 1);
    if (!run_results || !walk->kept.outer) return prepare_nothing(step);

    walk->block_results = MOST_RESULTS;
    if (walk->is_across) walk->block_results = CLAMP(PART_ELEMENTS / terms, 1, MOST_RESULTS);
    walk->blocks_in_run = divide_up(run_results, walk->block_results);
    walk->blocks = walk->blocks_in_run * walk->kept.outer;
    walk->parts = CLAMP(shape_elements(&reduction->shape) / PART_ELEMENTS, 1, walk->blocks);
    *step = (Step){run, walk, walk->parts, MOST_RESULTS * reduction->result_size + KERNEL_OVERREAD};
    return true;
}

typedef struct {
    Step whole, sum; /* no `sum` where the input has the output's shape */
} InputGradient;

typedef struct {
    InputGradient inputs[MAX_MAP_INPUTS];
    size_t input_count, whole_size;
} BroadcastGradients;

static bool run_gradients(const void *parameters, const Call *call) {
    const BroadcastGradients *gradients = parameters;
    void *whole = call->scratch, *rest = (char *)call->scratch + gradients->whole_size;
    for (size_t slot = 0; slot < gradients->input_count; slot++) {
        const InputGradient *input = &gradients->inputs[slot];
        void *gradient = call->outputs[slot];
        if (!gradient || !input->whole.run) continue;
        TRY(run_whole(&input->whole, call->inputs, input->sum.run ? whole : gradient, rest));
        TRY(!input->sum.run || run_whole(&input->sum, &whole, gradient, rest));
    }
    return true;
}

static AxisSet repeated_axes(const Shape *input, const Shape *output) {
    AxisSet axes = 0;
    for (int axis = 0, own = input->rank - output->rank; axis < output->rank; axis++, own++)
        if (output->dims[axis] != (own < 0 ? 1 : input->dims[own])) axes |= 1U << axis;
    return axes;
}

bool prepare_broadcast_gradients(const Operator *op, const Preparation *preparation,
                                 const Map *maps, Step *step) {
    const Tensor *output = op->outputs.items[0];
    BroadcastGradients *gradients;
    TRY(ALLOCATE(preparation->arena, gradients, 1));
    gradients->input_count = op->inputs.count;
    size_t rest_size = 0;
    for (size_t slot = 0; slot < op->inputs.count; slot++) {
        const Tensor *input = op->inputs.items[slot];
        if (input->data || input->type != TARE_FLOAT32) continue;
        InputGradient *own = &gradients->inputs[slot];
        Map map = maps[slot];
        map.shape = output->shape;
        map.element_size = sizeof(float);
        TRY(map_prepare(&map, preparation->arena, &own->whole));
        AxisSet axes = repeated_axes(&input->shape, &output->shape);
        if (axes) {
            Reduction sum = reduction_of(&output->shape, axes, FOLD_SUM, TARE_FLOAT32, preparation);
            TRY(reduction_prepare(&sum, preparation->arena, &own->sum));
            gradients->whole_size =
                round_up(tensor_bytes(output) + KERNEL_OVERREAD, ARENA_ALIGNMENT);
        }
        rest_size = MAX(rest_size, MAX(own->whole.scratch_size, own->sum.scratch_size));
    }
    *step = (Step){run_gradients, gradients, 1, gradients->whole_size + rest_size};
    return true;
}
