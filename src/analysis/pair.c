#include "analysis/pair.h"

#include <string.h>

#include "engine/settle.h"
#include "graph/values.h"
#include "kernels/wide/convert.h"

/* Tensors that each can be taken once. */
typedef struct {
    Tensor *const *tensors;
    const char **names;
    bool *taken;
    size_t count;
} Candidates;

static bool candidates_create(Arena *arena, TensorList list, Candidates *candidates) {
    *candidates = (Candidates){list.items, .count = list.count};
    return ALLOCATE(arena, candidates->names, list.count) &&
           ALLOCATE(arena, candidates->taken, list.count);
}

/* The first that is left and has either name, or with no names this size; `count` if none. */
static size_t take(const Candidates *candidates, const char *name, const Tensor *like) {
    for (size_t i = 0; i < candidates->count; i++) {
        const Tensor *tensor = candidates->tensors[i];
        bool fits = name ? !strcmp(name, candidates->names[i]) || !strcmp(like->name, tensor->name)
                         : tensor_elements(tensor) == tensor_elements(like);
        if (candidates->taken[i] || !fits) continue;
        candidates->taken[i] = true;
        return i;
    }
    return candidates->count;
}

static bool fit_input(const Tensor *original, const char *name, Tensor *input) {
    if (input->dynamic_axes && input->shape.rank == original->shape.rank)
        for (int axis = 0; axis < input->shape.rank; axis++)
            if (input->dynamic_axes >> axis & 1)
                input->shape.dims[axis] = original->shape.dims[axis];
    REQUIRE(tensor_elements(input) == tensor_elements(original),
            "input '%s' is %s in the float model but %s in the quantized one; give two forms of "
            "one model",
            name, shape_text(&original->shape).text, shape_text(&input->shape).text);
    bool quantizes =
        original->type == TARE_FLOAT32 && type_is_code(input->type) && tensor_is_real(input);
    REQUIRE(quantizes || input->type == original->type,
            "input '%s' is %s in the first model and %s in the second; give the float model first",
            name, tare_type_name(original->type), tare_type_name(input->type));
    return true;
}

static bool pair_inputs(Arena *arena, Pair *pair) {
    TensorList originals = pair->reference->inputs, inputs = pair->quantized->inputs;
    REQUIRE(inputs.count == originals.count,
            "the float model has %zu inputs and the quantized one %zu; give two forms of one model",
            originals.count, inputs.count);
    Candidates candidates;
    TRY(candidates_create(arena, originals, &candidates));
    TRY(ALLOCATE(arena, pair->inputs, inputs.count));
    for (size_t i = 0; i < inputs.count; i++)
        candidates.names[i] = graph_input_name(pair->reference, i);
    for (size_t i = 0; i < inputs.count; i++)
        pair->inputs[i] = take(&candidates, graph_input_name(pair->quantized, i), inputs.items[i]);
    for (size_t i = 0; i < inputs.count; i++)
        if (pair->inputs[i] == inputs.count)
            pair->inputs[i] = take(&candidates, NULL, inputs.items[i]);
    for (size_t i = 0, left = 0; i < inputs.count; i++) {
        if (pair->inputs[i] == inputs.count) {
            while (candidates.taken[left])
                left++;
            pair->inputs[i] = left++;
        }
        size_t original = pair->inputs[i];
        TRY(fit_input(originals.items[original], candidates.names[original], inputs.items[i]));
    }
    return true;
}

static void take_twin(Pair *pair, const Candidates *candidates, size_t index, bool by_name) {
    const Judged *judged = &pair->outputs->judged[index];
    const Tensor *like =
        judged->is_part ? judged->source : pair->outputs->tensors.items[judged->tensor];
    if (pair->judged[index]) return;
    size_t found = take(candidates, by_name ? judged->name : NULL, like);
    if (found == candidates->count) return;
    const Tensor *twin = candidates->tensors[found];
    if (tensor_elements(twin) != judged->elements) {
        candidates->taken[found] = false;
        return;
    }
    pair->judged[index] = twin;
    pair->kept[twin->index] = true;
}

static bool pair_outputs(Arena *arena, Pair *pair) {
    SCOPED_ARENA(scratch);
    const Outputs *outputs = pair->outputs;
    Outputs own;
    Candidates candidates;
    TRY(outputs_find(&scratch, pair->quantized, &own));
    TRY(candidates_create(&scratch, own.tensors, &candidates));
    for (size_t i = 0; i < own.tensors.count; i++)
        candidates.names[i] = own.judged[own.wholes[i]].name;
    TRY(ALLOCATE(arena, pair->judged, outputs->count));
    TRY(ALLOCATE(arena, pair->kept, pair->quantized->tensor_count));
    for (int by_name = 1; by_name >= 0; by_name--)
        for (size_t i = 0; i < outputs->tensors.count; i++)
            take_twin(pair, &candidates, outputs->wholes[i], by_name);
    for (int by_name = 1; by_name >= 0; by_name--)
        for (size_t i = 0; i < outputs->count; i++)
            if (!pair->judged[outputs->wholes[outputs->judged[i].tensor]])
                take_twin(pair, &candidates, i, by_name);
    for (size_t i = 0; i < outputs->count; i++) {
        const Judged *judged = &outputs->judged[i];
        size_t whole = outputs->wholes[judged->tensor];
        REQUIRE(pair->judged[whole] || pair->judged[i] || judged->part_count,
                "the quantized model has no output like '%s' %s; give two forms of one model",
                outputs->judged[whole].name,
                shape_text(&outputs->tensors.items[judged->tensor]->shape).text);
    }
    return true;
}

bool pair_create(Arena *arena, const Graph *reference, const Outputs *outputs,
                 const Graph *quantized, Pair *pair) {
    Model *copy;
    TRY(model_clone(arena, quantized->model, &copy));
    *pair = (Pair){reference, outputs, copy->graphs[quantized->index]};
    TRY(backend_choose(&pair->backend) && pair_inputs(arena, pair));
    TRY(graph_settle(pair->quantized) || FAIL_IN("the quantized model"));
    return pair_outputs(arena, pair);
}

static void convert(MapKernel *kernel, const Tensor *coded, const void *from, void *to) {
    TareAffine affine = tensor_affine(coded);
    Conversion conversion = {coded->type, affine.scale, affine.zero_point};
    if (tensor_elements(coded)) kernel(&conversion, &from, to, tensor_elements(coded));
}

bool pair_reals(const Pair *pair, const Runner *runner, const Tensor *tensor, float *reals) {
    const void *values = runner_tensor(runner, tensor);
    if (!type_is_code(tensor->type) || tensor->quantization.count != 1)
        return tensor_to_reals(tensor, values, reals);
    convert(WIDE_KERNELS(convert_kernels, pair->backend)->dequantize, tensor, values, reals);
    return true;
}

void pair_feed(const Pair *pair, void *const *reference_inputs, Runner *runner) {
    runner_reset(runner);
    for (size_t i = 0; i < pair->quantized->inputs.count; i++) {
        const Tensor *input = pair->quantized->inputs.items[i];
        const void *values = reference_inputs[pair->inputs[i]];
        if (input->type == pair->reference->inputs.items[pair->inputs[i]]->type)
            memcpy(runner_inputs(runner)[i], values, tensor_bytes(input));
        else
            convert(WIDE_KERNELS(convert_kernels, pair->backend)->quantize, input, values,
                    runner_inputs(runner)[i]);
    }
}

bool judged_allocate(Arena *arena, const Outputs *outputs, float ***values) {
    TRY(ALLOCATE(arena, *values, outputs->tensors.count));
    for (size_t i = 0; i < outputs->tensors.count; i++)
        TRY(ALLOCATE(arena, (*values)[i], tensor_elements(outputs->tensors.items[i])));
    return true;
}

bool judged_read(const Outputs *outputs, const Runner *runner, float *const *values) {
    for (size_t i = 0; i < outputs->tensors.count; i++) {
        const Tensor *tensor = outputs->tensors.items[i];
        TRY(tensor_to_reals(tensor, runner_tensor(runner, tensor), values[i]));
    }
    return true;
}

static bool read_part(const Judged *part, const Tensor *twin, const Runner *runner, float *whole) {
    SCOPED_ARENA(scratch);
    float *values;
    TRY(ALLOCATE(&scratch, values, part->elements));
    TRY(tensor_to_reals(twin, runner_tensor(runner, twin), values));
    for (const Run *run = part->runs; run < part->runs + part->run_count; values += run++->count)
        memcpy(whole + run->first, values, run->count * sizeof *values);
    return true;
}

bool pair_read(const Pair *pair, const Runner *runner, float *const *wanted, float *const *values) {
    for (size_t i = 0; i < pair->outputs->count; i++) {
        const Judged *judged = &pair->outputs->judged[i];
        const Tensor *twin = pair->judged[i];
        float *whole = values[judged->tensor];
        if (judged->is_part && twin)
            TRY(read_part(judged, twin, runner, whole));
        else if (twin)
            TRY(pair_reals(pair, runner, twin, whole));
        else if (!judged->is_part)
            memcpy(whole, wanted[judged->tensor], judged->elements * sizeof *whole);
    }
    return true;
}
