#include "analysis/leeway.h"

#include "base/numbers.h"
#include "ops/activation.h"
#include "ops/descriptor.h"

static bool is_curve(const Operator *op) {
    return op->code == OP_HARD_SWISH || op_descriptor(op)->quantization.scales == SCALES_FIXED;
}

static Leeway leeway_of_inputs(const Operator *op, Leeway of_outputs) {
    if (is_curve(op)) return LEEWAY_NONE;
    if (op->code == OP_ADD || op->code == OP_SUB) return MIN(of_outputs, LEEWAY_OFFSET);
    RealBounds bounds;
    bool passes_on =
        operator_keeps_values(op) || operator_clamps(op, &bounds) ||
        op_descriptor(op)->traits & TRAIT_MOVES_DATA ||
        op_descriptor(op)->quantization.scales == SCALES_SAME ||
        (op->code == OP_MUL && !op->inputs.items[0]->data && !op->inputs.items[1]->data);
    return passes_on ? of_outputs : LEEWAY_GAIN;
}

bool leeways_find(Arena *arena, const Pair *pair, Leeway **leeways) {
    const Graph *graph = pair->quantized;
    TRY(ALLOCATE(arena, *leeways, graph->tensor_count));
    for (size_t i = graph->operator_count; i-- > 0;) {
        const Operator *op = graph->operators[i];
        if (!op_descriptor(op)) continue;
        Leeway least = LEEWAY_GAIN;
        for (size_t slot = 0; slot < op->outputs.count; slot++) {
            size_t index = op->outputs.items[slot]->index;
            if (pair->kept[index] || is_curve(op)) (*leeways)[index] = LEEWAY_NONE;
            least = MAX(least, (*leeways)[index]);
        }
        Leeway passed = leeway_of_inputs(op, least);
        for (size_t slot = 0; slot < op->inputs.count; slot++) {
            const Tensor *input = op->inputs.items[slot];
            if (input) (*leeways)[input->index] = MAX((*leeways)[input->index], passed);
        }
    }
    return true;
}
