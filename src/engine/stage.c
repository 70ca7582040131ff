#include "engine/stage.h"

#include <string.h>

#include "ops/descriptor.h"

bool stage_prepare(Stage *stage, const Backend *backend, bool single_rounding) {
    const Operator *op = stage->op;
    arena_free(stage->arena);
    Preparation preparation = {.arena = stage->arena,
                               .backend = backend,
                               .single_rounding = single_rounding,
                               .border = stage->border};
    stage->inputs = op->inputs;
    stage->outputs = op->outputs;
    TRY(op_prepare(op, &preparation, &stage->step));
    TRY(ALLOCATE(stage->arena, stage->constants, op->inputs.count));
    for (size_t slot = 0; slot < op->inputs.count; slot++) {
        const Tensor *input = op->inputs.items[slot];
        if (!input || !input->data || stage->step.packs_constants) continue;
        REQUIRE_SUPPORT(!input->sparsity || op->code == OP_DENSIFY,
                        "%s cannot read the sparse tensor \"%s\"", operator_name(op), input->name);
        /* A constant may end where the file does, and kernels read a little further. */
        void *padded = arena_allocate(stage->arena, input->data_size + KERNEL_OVERREAD, 1);
        TRY(padded);
        stage->constants[slot] = memcpy(padded, input->data, input->data_size);
    }
    return true;
}
