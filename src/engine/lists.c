/* TensorFlow writes item i of a list by joining list[:i], the item and list[i + 1:]. Those slices
 * change their shapes at every turn, so a loop that stays a loop writes the item in place. Nothing
 * here has been checked yet. */
#include "engine/settler.h"
#include "graph/edit.h"
#include "graph/values.h"

/* The tensor's producer, if that is of this kind and has just so many inputs. */
static const Operator *made_by(const Tensor *tensor, OpCode code, size_t input_count) {
    const Operator *op = tensor->producer;
    if (!op || op->code != code || op->inputs.count != input_count || op->outputs.count != 1 ||
        tensor_list_has(op->inputs, NULL))
        return NULL;
    return op;
}

static bool is_filled_with(const Tensor *tensor, int64_t value) {
    if (!tensor->data || tensor->sparsity || tensor->type != TARE_INT32) return false;
    for (size_t i = 0; i < tensor_elements(tensor); i++)
        if (integer_at(TARE_INT32, tensor->data, i) != value) return false;
    return true;
}

/* The scalar i of the vector [i, rest, rest, ...]; else NULL. */
static const Tensor *first_of(const Tensor *vector, int64_t rest) {
    const Operator *join = made_by(vector, OP_CONCATENATION, 2);
    if (!join || !is_filled_with(join->inputs.items[1], rest)) return NULL;
    const Operator *reshape = made_by(join->inputs.items[0], OP_RESHAPE, 2);
    return reshape ? reshape->inputs.items[0] : NULL;
}

static bool is_successor(const Tensor *next, const Tensor *place) {
    const Operator *sum = next ? made_by(next, OP_ADD, 2) : NULL;
    return sum && sum->inputs.items[0] == place && is_filled_with(sum->inputs.items[1], 1);
}

static bool write_in_place(Graph *body, Operator *join, bool *changed) {
    const Operator *head = made_by(join->inputs.items[0], OP_SLICE, 3);
    const Operator *tail = made_by(join->inputs.items[2], OP_SLICE, 3);
    Tensor *item = join->inputs.items[1], *start;
    if (!head || !tail || head->inputs.items[0] != tail->inputs.items[0] || join->options.axis ||
        !item->shape.rank || item->shape.dims[0] != 1 ||
        !is_filled_with(head->inputs.items[1], 0) || !is_filled_with(tail->inputs.items[2], -1) ||
        !is_successor(first_of(tail->inputs.items[1], 0), first_of(head->inputs.items[2], -1)))
        return true;
    TRY(graph_derive_tensor(body, tail->inputs.items[1], "place", &start));
    Operator place = {.code = OP_CONCATENATION,
                      .version = 1,
                      .inputs = TENSORS(head->inputs.items[2]->producer->inputs.items[0],
                                        tail->inputs.items[1]->producer->inputs.items[1]),
                      .outputs = TENSORS(start)};
    Operator update = {.code = OP_DYNAMIC_UPDATE_SLICE,
                       .version = 1,
                       .inputs = TENSORS(head->inputs.items[0], item, start),
                       .outputs = join->outputs};
    size_t position = join->position;
    graph_remove_operator(body, join);
    *changed = true;
    return graph_insert_operator(body, position, &update, NULL) &&
           graph_insert_operator(body, position, &place, NULL);
}

bool write_lists_in_place(Graph *body) {
    bool changed = false;
    for (size_t i = 0; i < body->operator_count; i++) {
        Operator *op = body->operators[i];
        if (op->outputs.count == 1 && made_by(op->outputs.items[0], OP_CONCATENATION, 3))
            TRY(write_in_place(body, op, &changed));
    }
    return !changed || graph_prune(body);
}
