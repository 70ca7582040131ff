#include "quantize/lower/stand_ins.h"

#include "base/numbers.h"
#include "engine/settle.h"
#include "graph/edit.h"
#include "graph/values.h"
#include "ops/descriptor.h"

enum { CODE_COUNT = 256 };

static bool is_function_of_one(const Operator *op) {
    size_t activations = 0;
    for (size_t slot = 0; slot < op->inputs.count; slot++) {
        const Tensor *input = op->inputs.items[slot];
        if (input->data ? tensor_elements(input) != 1
                        : !shape_equal(&input->shape, &op->outputs.items[0]->shape))
            return false;
        activations += !input->data;
    }
    return activations == 1 && op->outputs.items[0]->shape.rank > 0;
}

StandIn stand_in_for(const Operator *op) {
    if (op->code == OP_CAST) {
        TareType from = op->inputs.items[0]->type;
        return type_is_integer(from) || from == TARE_BOOL ? STAND_IN_CAST : STAND_IN_NONE;
    }
    if (!(op_descriptor(op)->traits & TRAIT_ELEMENTWISE)) return STAND_IN_NONE;
    if (op->outputs.items[0]->type == TARE_BOOL) return STAND_IN_COMPARISON;
    return is_function_of_one(op) ? STAND_IN_TABLE : STAND_IN_NONE;
}

/* Inserts an operator before `op` that makes plain integers in the shape of its first input. */
static bool insert_step(Draft *draft, const Operator *op, Operator step, TareType type,
                        Tensor **result) {
    TRY(draft_derive_tensor(draft, step.inputs.items[0], opcode_name(step.code), result));
    (*result)->type = type;
    (*result)->quantization = (Quantization){0};
    step.outputs = TENSORS(*result);
    return graph_insert_operator(draft->graph, op->position, &step, NULL);
}

static bool insert_cast(Draft *draft, const Operator *op, Tensor *source, TareType type,
                        Tensor **result) {
    Operator cast = {.code = OP_CAST,
                     .inputs = TENSORS(source),
                     .options = {.input_type = source->type, .output_type = type}};
    return insert_step(draft, op, cast, type, result);
}

static bool replace_operator(Graph *graph, Operator *op, OpCode code, TensorList inputs) {
    Operator replacement = {.code = code, .inputs = inputs, .outputs = op->outputs};
    size_t position = op->position;
    graph_remove_operator(graph, op);
    return graph_insert_operator(graph, position, &replacement, NULL);
}

/* The float operator's result for each code of the activation in `slot`. */
static bool fill_table(const Operator *op, size_t slot, int8_t *table) {
    SCOPED_ARENA(scratch);
    float reals[CODE_COUNT];
    for (int i = 0; i < CODE_COUNT; i++)
        reals[i] = tare_affine_dequantize(tensor_affine(op->inputs.items[slot]), INT8_MIN + i);
    Tensor input = {.name = "", .type = TARE_FLOAT32, .shape = {1, {CODE_COUNT}}}, output = input;
    tensor_set_data(&input, reals);
    Operator real = *op;
    TRY(DUPLICATE(&scratch, real.inputs.items, op->inputs.items, op->inputs.count));
    real.inputs.items[slot] = &input;
    real.outputs = TENSORS(&output);
    TRY(op_infer_shapes(&real) && operator_evaluate(&scratch, &real));
    TareAffine affine = tensor_affine(op->outputs.items[0]);
    for (int i = 0; i < CODE_COUNT; i++)
        table[i] =
            (int8_t)tare_affine_quantize(affine, ((const float *)output.data)[i], TARE_ROUND_AWAY);
    return true;
}

bool write_as_table(Draft *draft, Operator *op) {
    Graph *graph = draft->graph;
    size_t slot = op->inputs.items[0]->data != NULL;
    Tensor *output = op->outputs.items[0], *table, *offset, *codes, *places;
    int8_t results[CODE_COUNT];
    TRY(fill_table(op, slot, results));
    TRY(graph_add_constant(graph, output, "table", TARE_INT8, (Shape){1, {CODE_COUNT}}, results,
                           &table));
    table->quantization = output->quantization;
    TRY(graph_add_constant(graph, output, "offset", TARE_INT32, (Shape){0}, &(int32_t){-INT8_MIN},
                           &offset));
    TRY(insert_cast(draft, op, op->inputs.items[slot], TARE_INT32, &codes));
    TRY(insert_step(draft, op, (Operator){.code = OP_ADD, .inputs = TENSORS(codes, offset)},
                    TARE_INT32, &places));
    return replace_operator(graph, op, OP_GATHER, TENSORS(table, places));
}

/* The integers that every code compares with as its real number does with the constant. */
static bool add_thresholds(Graph *graph, const Operator *op, size_t slot, TareAffine affine,
                           Tensor **thresholds) {
    SCOPED_ARENA(scratch);
    const Tensor *constant = op->inputs.items[slot];
    bool rounds_down = (op->code == OP_GREATER || op->code == OP_LESS_EQUAL) == (slot == 1);
    bool is_equality = op->code == OP_EQUAL || op->code == OP_NOT_EQUAL;
    int32_t *codes;
    TRY(ALLOCATE(&scratch, codes, tensor_elements(constant)));
    for (size_t i = 0; i < tensor_elements(constant); i++) {
        float steps = ((const float *)constant->data)[i] / affine.scale;
        steps = fminf(fmaxf(steps, -CODE_COUNT), CODE_COUNT);
        codes[i] = affine.zero_point + (int32_t)(is_equality   ? roundf(steps)
                                                 : rounds_down ? floorf(steps)
                                                               : ceilf(steps));
    }
    return graph_add_constant(graph, constant, "codes", TARE_INT32, constant->shape, codes,
                              thresholds);
}

bool write_as_comparison(Draft *draft, Operator *op) {
    TareAffine affine = tensor_affine(op->inputs.items[op->inputs.items[0]->data != NULL]);
    for (size_t slot = 0; slot < 2; slot++) {
        Tensor *input = op->inputs.items[slot], *plain;
        TRY(input->data ? add_thresholds(draft->graph, op, slot, affine, &plain)
                        : insert_cast(draft, op, input, TARE_INT32, &plain));
        TRY(graph_set_operator_input(draft->graph, op, slot, plain));
    }
    return true;
}

bool write_as_cast(Draft *draft, Operator *op) {
    Tensor *input = op->inputs.items[0], *output = op->outputs.items[0], *codes;
    Range range = draft->choices[output->index].range;
    REQUIRE(MAX(-range.low, range.high) <= INT16_MAX / 2,
            "its integers reach %g, too many for 16 bits; with --io float it stays in float",
            MAX(-range.low, range.high));
    TareType type = input->type == TARE_BOOL || input->type == TARE_INT8 ? TARE_INT8 : TARE_INT16;
    TRY(insert_cast(draft, op, input, type, &codes));
    TRY(tensor_set_affine(draft->graph->model->arena, codes, type,
                          tare_affine_from(1, 0, type_codes(type))));
    return replace_operator(draft->graph, op, OP_QUANTIZE, TENSORS(codes));
}
