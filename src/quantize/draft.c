#include "quantize/draft.h"

#include "graph/edit.h"

bool draft_clone(Arena *arena, const Draft *source, Draft *clone) {
    Model *model;
    TRY(model_clone(arena, source->graph->model, &model));
    *clone = (Draft){.graph = model->graphs[source->graph->index]};
    for (size_t t = 0; t < source->choice_count; t++)
        TRY(APPEND(arena, clone->choices, clone->choice_count, source->choices[t]));
    return true;
}

bool draft_cover_tensors(Draft *draft) {
    while (draft->choice_count < draft->graph->tensor_count) {
        Choice blank = {TARE_FLOAT32, EMPTY_RANGE, .origin = draft->choice_count};
        TRY(APPEND(draft->graph->model->arena, draft->choices, draft->choice_count, blank));
    }
    return true;
}

bool draft_derive_tensor(Draft *draft, const Tensor *like, const char *suffix, Tensor **tensor) {
    TRY(graph_derive_tensor(draft->graph, like, suffix, tensor) && draft_cover_tensors(draft));
    draft->choices[(*tensor)->index] = draft->choices[like->index];
    return true;
}

TareType draft_precision(const Draft *draft, const Operator *op) {
    return op->outputs.count ? draft->choices[op->outputs.items[0]->index].precision : TARE_FLOAT32;
}

void draft_set_precision(Draft *draft, const Operator *op, TareType precision) {
    for (size_t i = 0; i < op->outputs.count; i++)
        draft->choices[op->outputs.items[i]->index].precision = precision;
}
