/* Merges the stages of a fused plan:
 *   a PAD into the convolution that reads it;
 *   element-wise operators on bytes that stem from one tensor into one table;
 *   element-wise operators, such as that table or a residual ADD, into the step before them.
 * A merged stage stands where its last operator stood. */
#include <string.h>

#include "base/numbers.h"
#include "engine/plan.h"
#include "graph/values.h"
#include "ops/math/tables.h"

/* A tensor that is a function of each byte of another. */
typedef struct {
    Tensor *source; /* NULL if it is none */
    CodeTable table;
} Derived;

typedef struct {
    Plan *plan;
    Arena *arena;
    size_t *uses;     /* by tensor index: by the stages left, and once more if it must exist */
    size_t *hosts;    /* by position: the later stage that took this one over, or itself */
    Derived *derived; /* by position */
} Fuser;

static bool read_border(const Operator *pad, Border *border) {
    const Tensor *image = pad->inputs.items[0], *sizes = pad->inputs.items[1];
    if (operator_input(pad, 2) || image->data || image->is_variable || image->shape.rank != 4 ||
        !sizes->data || sizes->sparsity)
        return false;
    int32_t all[8];
    for (size_t i = 0; i < COUNT_OF(all); i++)
        all[i] = (int32_t)integer_at(sizes->type, sizes->data, i);
    *border = (Border){all[2], all[3], all[4], all[5]};
    return !all[0] && !all[1] && !all[6] && !all[7];
}

bool plan_offer_borders(Arena *arena, Plan *plan) {
    for (Stage *stage = plan->stages; stage < plan->stages + plan->stage_count; stage++) {
        if (stage->op->code != OP_CONV_2D && stage->op->code != OP_DEPTHWISE_CONV_2D) continue;
        const Operator *pad = stage->op->inputs.items[0]->producer;
        Border border;
        if (pad && pad->code == OP_PAD && read_border(pad, &border))
            TRY(DUPLICATE(arena, stage->border, &border, 1));
    }
    return true;
}

static void count_uses(Fuser *fuser, TensorList list) {
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i]) fuser->uses[list.items[i]->index]++;
}

/* A stage that nothing reads any more passes to the one that stood in for it. */
static void replace_input(Fuser *fuser, size_t position, size_t slot, Tensor *replacement) {
    Tensor **input = &fuser->plan->stages[position].inputs.items[slot];
    Tensor *old = *input;
    *input = replacement;
    if (replacement) fuser->uses[replacement->index]++;
    if (!old || --fuser->uses[old->index] || !old->producer) return;
    fuser->hosts[old->producer->position] = position;
    TensorList sources = fuser->plan->stages[old->producer->position].inputs;
    for (size_t i = 0; i < sources.count; i++)
        if (sources.items[i]) fuser->uses[sources.items[i]->index]--;
}

/* Gives the stage lists of its own, with room for more inputs. */
static bool detach_inputs(Fuser *fuser, Stage *stage, size_t more) {
    Tensor **items;
    void **constants;
    size_t count = stage->inputs.count;
    TRY(ALLOCATE(fuser->arena, items, count + more) &&
        ALLOCATE(fuser->arena, constants, count + more));
    stage->inputs.items = memcpy(items, stage->inputs.items, count * sizeof *items);
    stage->constants = memcpy(constants, stage->constants, count * sizeof *constants);
    return true;
}

static bool absorb_border(Fuser *fuser, size_t position) {
    Stage *stage = &fuser->plan->stages[position];
    if (!stage->step.takes_border) return true;
    TRY(detach_inputs(fuser, stage, 0));
    replace_input(fuser, position, 0, stage->inputs.items[0]->producer->inputs.items[0]);
    return true;
}

/* The one tensor that the operator's inputs are, or are derived from; else NULL. */
static Tensor *common_source(const Fuser *fuser, const Operator *op, const CodeTable *identity,
                             const CodeTable **tables) {
    Tensor *common = NULL;
    for (size_t slot = 0; slot < op->inputs.count; slot++) {
        Tensor *source = op->inputs.items[slot];
        if (source->data) continue;
        tables[slot] = identity;
        const Derived *derived =
            source->producer ? &fuser->derived[source->producer->position] : NULL;
        if (derived && derived->source) {
            source = derived->source;
            tables[slot] = &derived->table;
        }
        if (source->is_variable || (common && common != source)) return NULL;
        common = source;
    }
    return common;
}

/* Whether later tables can do without the tensor, and take its source instead. */
static bool feeds_only_tables(const Fuser *fuser, const Tensor *tensor) {
    for (size_t i = 0; i < tensor->consumer_count; i++)
        if (!operator_has_table(tensor->consumers[i])) return false;
    return fuser->uses[tensor->index] == tensor->consumer_count;
}

static bool compose_table(Fuser *fuser, size_t position) {
    Stage *stage = &fuser->plan->stages[position];
    const Operator *op = stage->op;
    if (!operator_has_table(op)) return true;
    const CodeTable identity = identity_table(), *tables[2] = {0};
    Derived own = {common_source(fuser, op, &identity, tables)};
    if (!own.source) return true;
    Preparation preparation = {stage->arena, fuser->plan->backend,
                               fuser->plan->options.single_rounding};
    TRY(operator_table(op, &preparation, tables, &own.table));
    if (feeds_only_tables(fuser, op->outputs.items[0])) fuser->derived[position] = own;

    Map map = {.inputs = {map_input(own.source, 0)}, .input_count = 1, own.source->shape, 1};
    TRY(map_table(&own.table, &preparation, &map) && map_prepare(&map, stage->arena, &stage->step));
    TRY(detach_inputs(fuser, stage, 0));
    for (size_t slot = 0; slot < stage->inputs.count; slot++)
        replace_input(fuser, position, slot, slot ? NULL : own.source);
    stage->inputs.count = 1;
    return true;
}

static bool can_lead(const Fuser *fuser, const Stage *follower, const Tensor *tensor) {
    if (!tensor->producer) return false;
    const Stage *leader = &fuser->plan->stages[tensor->producer->position];
    if (!leader->step.takes_followers || leader->followers.count == MOST_FOLLOWERS) return false;
    for (size_t slot = 0; slot < leader->inputs.count; slot++)
        if (leader->inputs.items[slot] && leader->inputs.items[slot]->is_variable) return false;
    size_t own_uses = 0;
    for (size_t slot = 0; slot < follower->inputs.count; slot++)
        own_uses += follower->inputs.items[slot] == tensor;
    return own_uses == fuser->uses[tensor->index];
}

/* Of the stages that could lead, the last: its output is the likeliest to be in cache. */
static const Tensor *choose_led_input(const Fuser *fuser, const Stage *stage) {
    const Elementwise *elementwise = &stage->step.elementwise;
    const Tensor *chosen = NULL;
    for (size_t i = 0; elementwise->kernel && i < elementwise->input_count; i++) {
        const Tensor *input = stage->inputs.items[elementwise->slots[i]];
        if (can_lead(fuser, stage, input) &&
            (!chosen || input->producer->position > chosen->producer->position))
            chosen = input;
    }
    return chosen;
}

static bool follow_producer(Fuser *fuser, size_t position) {
    Stage *stage = &fuser->plan->stages[position];
    const Tensor *led = fuser->hosts[position] == position ? choose_led_input(fuser, stage) : NULL;
    if (!led) return true;
    Stage merged = fuser->plan->stages[led->producer->position];
    Elementwise follower = stage->step.elementwise;
    TRY(detach_inputs(fuser, &merged, follower.input_count));
    for (size_t *slot = follower.slots; slot < follower.slots + follower.input_count; slot++) {
        if (stage->inputs.items[*slot] == led) {
            *slot = OWN_OUTPUT;
            continue;
        }
        merged.inputs.items[merged.inputs.count] = stage->inputs.items[*slot];
        merged.constants[merged.inputs.count] = stage->constants[*slot];
        *slot = merged.inputs.count++;
    }
    merged.followers.items[merged.followers.count++] = follower;
    merged.followers.element_size = type_bytes(led->type, 1);
    merged.outputs = stage->outputs;
    fuser->hosts[led->producer->position] = position;
    *stage = merged;
    return true;
}

/* Lists each remaining stage's operators, and closes the gaps. */
static bool gather_stages(Fuser *fuser) {
    Plan *plan = fuser->plan;
    size_t count = plan->stage_count, *hosts = fuser->hosts;
    const Operator **lists;
    TRY(ALLOCATE(fuser->arena, lists, count));
    for (size_t i = count; i--;) {
        hosts[i] = hosts[hosts[i]];
        if (hosts[i] != i) plan->stages[hosts[i]].operator_count++;
    }
    for (size_t i = 0; i < count; i++) {
        Stage *stage = &plan->stages[i];
        if (hosts[i] != i) continue;
        stage->operators = lists;
        lists += stage->operator_count;
        stage->operators[0] = stage->op;
        stage->operator_count = 1;
    }
    plan->stage_count = 0;
    for (size_t i = 0; i < count; i++) {
        Stage *host = &plan->stages[hosts[i]];
        const Operator *op = plan->graph->operators[i];
        if (op != host->op) host->operators[host->operator_count++] = op;
        if (hosts[i] == i) plan->stages[plan->stage_count++] = *host;
    }
    return true;
}

bool plan_fuse(Arena *arena, Plan *plan) {
    SCOPED_ARENA(scratch);
    const Graph *graph = plan->graph;
    Fuser fuser = {plan, arena};
    TRY(ALLOCATE(&scratch, fuser.uses, graph->tensor_count));
    TRY(ALLOCATE(&scratch, fuser.hosts, plan->stage_count));
    TRY(ALLOCATE(&scratch, fuser.derived, plan->stage_count));
    count_uses(&fuser, graph->outputs);
    for (size_t i = 0; plan->options.kept && i < graph->tensor_count; i++)
        fuser.uses[i] += plan->options.kept[i];
    for (size_t i = 0; i < plan->stage_count; i++) {
        fuser.hosts[i] = i;
        count_uses(&fuser, plan->stages[i].inputs);
    }
    for (size_t i = 0; i < plan->stage_count; i++)
        TRY(absorb_border(&fuser, i) && compose_table(&fuser, i));
    for (size_t i = 0; i < plan->stage_count; i++)
        TRY(follow_producer(&fuser, i));
    return gather_stages(&fuser);
}
