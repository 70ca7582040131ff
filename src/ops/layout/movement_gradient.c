/* Running a moving operator on serial numbers instead of values shows where each output element
 * came from, and so where its gradient goes. Number 0 is the operator's own zero. */
#include <string.h>

#include "base/numbers.h"
#include "ops/layout/movement.h"

typedef struct {
    const Operator *op;
    Step forward;
    bool is_needed; /* some real input is not a constant */
    size_t number_count;
    /* Offsets in the scratch memory, which starts with the forward step's. */
    size_t pointers, numbers, origins;
} Tracing;

static size_t numbered_elements(const Tensor *tensor) {
    return tensor && tensor->type == TARE_FLOAT32 ? tensor_elements(tensor) : 0;
}

/* Leaves the number of each output element's origin in `origins`. */
static bool trace(const Tracing *tracing, const Call *call, uint32_t *numbers, uint32_t *origins) {
    const Operator *op = tracing->op;
    void **inputs = (void **)((char *)call->scratch + tracing->pointers);
    void **outputs = inputs + op->inputs.count;
    typedef uint32_t Numbers __attribute__((vector_size(16)));
    Numbers next = {0, 1, 2, 3};
    for (size_t i = 0; i < tracing->number_count; i += 4, next += 4)
        memcpy(numbers + i, &next, sizeof next);
    numbers++;
    for (size_t slot = 0; slot < op->inputs.count; slot++) {
        size_t count = numbered_elements(op->inputs.items[slot]);
        inputs[slot] = count ? numbers : call->inputs[slot];
        numbers += count;
    }
    for (size_t slot = 0; slot < op->outputs.count; slot++) {
        outputs[slot] = origins;
        origins += tensor_elements(op->outputs.items[slot]);
    }
    Call forward = {inputs, outputs, call->scratch, 0, tracing->forward.parts};
    return tracing->forward.run(tracing->forward.parameters, &forward);
}

static bool run_traced(const void *parameters, const Call *call) {
    const Tracing *tracing = parameters;
    const Operator *op = tracing->op;
    if (!tracing->is_needed) return true;
    void *numbers = (char *)call->scratch + tracing->numbers;
    uint32_t *origins = (uint32_t *)((char *)call->scratch + tracing->origins);
    TRY(trace(tracing, call, numbers, origins));

    float *sums = memset(numbers, 0, tracing->number_count * sizeof *sums);
    for (size_t slot = 0; slot < op->outputs.count; slot++) {
        const float *gradient = call->inputs[op->inputs.count + op->outputs.count + slot];
        size_t count = tensor_elements(op->outputs.items[slot]);
        for (size_t i = 0; i < count; i++)
            if (origins[i]) sums[origins[i]] += gradient[i];
        origins += count;
    }
    sums++;
    for (size_t slot = 0; slot < op->inputs.count; slot++) {
        size_t count = numbered_elements(op->inputs.items[slot]);
        if (call->outputs[slot]) memcpy(call->outputs[slot], sums, count * sizeof *sums);
        sums += count;
    }
    return true;
}

static bool run_view_gradient(const void *parameters, const Call *call) {
    const Operator *op = parameters;
    if (call->outputs[0])
        memcpy(call->outputs[0], call->inputs[op->inputs.count + 1],
               tensor_bytes(op->inputs.items[0]));
    return true;
}

static size_t reserve(size_t *size, size_t bytes) {
    size_t offset = round_up(*size, ARENA_ALIGNMENT);
    *size = offset + bytes + KERNEL_OVERREAD;
    return offset;
}

bool prepare_movement_gradient(const Operator *op, const Preparation *preparation, Step *step) {
    Tracing *tracing;
    TRY(ALLOCATE(preparation->arena, tracing, 1));
    *tracing = (Tracing){.op = op, .forward = {.parts = 1}, .number_count = 1};
    TRY(op_descriptor(op)->prepare(op, preparation, &tracing->forward));
    if (tracing->forward.is_view) {
        *step = (Step){.run = run_view_gradient, .parameters = op, .parts = 1};
        return true;
    }
    size_t origin_count = 0, size = tracing->forward.scratch_size;
    for (size_t slot = 0; slot < op->inputs.count; slot++) {
        const Tensor *input = op->inputs.items[slot];
        tracing->number_count += numbered_elements(input);
        tracing->is_needed |= numbered_elements(input) && !input->data;
    }
    for (size_t slot = 0; slot < op->outputs.count; slot++)
        origin_count += tensor_elements(op->outputs.items[slot]);
    REQUIRE_SUPPORT(tracing->number_count <= UINT32_MAX, "its inputs are too large for a gradient");
    tracing->pointers = reserve(&size, (op->inputs.count + op->outputs.count) * sizeof(void *));
    tracing->numbers = reserve(&size, tracing->number_count * sizeof(uint32_t));
    tracing->origins = reserve(&size, origin_count * sizeof(uint32_t));
    *step = (Step){.run = run_traced, .parameters = tracing, .parts = 1, .scratch_size = size};
    return true;
}
