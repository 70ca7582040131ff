/* Non-maximum suppression as an operator of its own. Its outputs are filled out with zeros. */
#include <math.h>

#include "base/numbers.h"
#include "ops/descriptor.h"
#include "ops/detection/boxes.h"
#include "ops/layout/dimensions.h"
#include "ops/operands.h"

enum { BOXES, SCORES, MOST_TAKEN, MOST_OVERLAP, LEAST_SCORE, SIGMA };

/* A box whose score has been lowered for the first `weighed` of those taken. */
typedef struct {
    float score;
    size_t weighed;
} Contender;

typedef struct {
    Box *boxes;
    int32_t *taken;
    size_t count;
    float most_overlap, least_score;
    float softness; /* a score is multiplied by exp(softness * overlap^2) */
} Selection;

static bool infer_suppression(Operator *op) {
    Tensor *const *inputs = op->inputs.items;
    int32_t most;
    TRY(require_rank(inputs[SCORES], 1) && read_integers(inputs[MOST_TAKEN], 1, &most));
    TRY(require_shape(inputs[BOXES], &(Shape){2, {inputs[SCORES]->shape.dims[0], 4}}));
    for (size_t slot = 0; slot < op->outputs.count; slot++)
        op->outputs.items[slot]->shape = (Shape){slot + 1 < op->outputs.count, {most}};
    return true;
}

/* Whether the box is still in the running. */
static bool weigh(const Selection *selection, size_t box, Contender *contender) {
    for (size_t i = selection->count; i-- > contender->weighed;) {
        float overlap = box_overlap(selection->boxes[box], selection->boxes[selection->taken[i]]);
        if (overlap >= selection->most_overlap) return false;
        if (selection->softness < 0)
            contender->score *= expf(selection->softness * overlap * overlap);
    }
    contender->weighed = selection->count;
    return contender->score > selection->least_score;
}

static float scalar(const Call *call, int slot) {
    return *(const float *)call->inputs[slot];
}

static bool run_suppression(const void *parameters, const Call *call) {
    const Operator *op = parameters;
    size_t total = tensor_elements(op->inputs.items[SCORES]), entered = 0;
    size_t most = tensor_elements(op->outputs.items[0]);
    bool is_soft = op->code == OP_NON_MAX_SUPPRESSION_V5;
    Candidate *candidates = call->scratch;
    Contender *contenders = (void *)(candidates + total);
    Selection selection = {(void *)(contenders + total), call->outputs[0], 0,
                           scalar(call, MOST_OVERLAP), scalar(call, LEAST_SCORE)};
    if (is_soft && scalar(call, SIGMA) > 0) selection.softness = -0.5F / scalar(call, SIGMA);
    for (size_t slot = 0; slot < op->outputs.count; slot++)
        memset(call->outputs[slot], 0, tensor_bytes(op->outputs.items[slot]));
    for (size_t i = 0; i < total; i++) {
        Box box = ((const Box *)call->inputs[BOXES])[i];
        selection.boxes[i] = (Box){MIN(box.top, box.bottom), MIN(box.left, box.right),
                                   MAX(box.top, box.bottom), MAX(box.left, box.right)};
        contenders[i] = (Contender){((const float *)call->inputs[SCORES])[i]};
        if (contenders[i].score > selection.least_score)
            candidates[entered++] = (Candidate){real_key(contenders[i].score), i};
    }
    Ranking ranking = ranking_of(candidates, entered);
    while (ranking.count && selection.count < most) {
        size_t box = ranking_take(&ranking);
        float score = contenders[box].score;
        if (!weigh(&selection, box, &contenders[box])) continue;
        if (contenders[box].score < score) {
            ranking_put(&ranking, (Candidate){real_key(contenders[box].score), box});
            continue;
        }
        if (is_soft) ((float *)call->outputs[1])[selection.count] = score;
        selection.taken[selection.count++] = (int32_t)box;
    }
    *(int32_t *)call->outputs[op->outputs.count - 1] = (int32_t)selection.count;
    return true;
}

static bool prepare_suppression(const Operator *op, const Preparation *preparation, Step *step) {
    (void)preparation;
    for (size_t slot = 0; slot < op->inputs.count; slot++) {
        if (slot != MOST_TAKEN) TRY(require_type(op->inputs.items[slot], TARE_FLOAT32));
        if (slot > MOST_TAKEN) TRY(require_rank(op->inputs.items[slot], 0));
    }
    for (size_t slot = 0; slot < op->outputs.count; slot++) {
        bool is_scores = slot == 1 && op->code == OP_NON_MAX_SUPPRESSION_V5;
        TRY(require_type(op->outputs.items[slot], is_scores ? TARE_FLOAT32 : TARE_INT32));
    }
    size_t each = sizeof(Candidate) + sizeof(Contender) + sizeof(Box);
    *step = (Step){.run = run_suppression,
                   .parameters = op,
                   .parts = 1,
                   .scratch_size = tensor_elements(op->inputs.items[SCORES]) * each};
    return true;
}

#define SUPPRESSES                                                                                 \
    .traits = TRAIT_RANKS, .infer_shapes = infer_suppression, .prepare = prepare_suppression

static const OpDescriptor descriptors[] = {
    {OP_NON_MAX_SUPPRESSION_V4, .inputs = {5, 5}, .outputs = {2, 2}, SUPPRESSES},
    {OP_NON_MAX_SUPPRESSION_V5, .inputs = {6, 6}, .outputs = {3, 3}, SUPPRESSES},
};
OP_FAMILY(suppression, descriptors);
