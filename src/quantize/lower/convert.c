#include "quantize/lower/convert.h"

#include <string.h>

#include "graph/edit.h"

static const float LARGEST_HALF = 65504;

Encoding encoding_of(const Tensor *tensor) {
    Encoding encoding = {tensor->type};
    if (type_is_code(tensor->type)) encoding.affine = tensor_affine(tensor);
    return encoding;
}

static bool has_encoding(const Tensor *tensor, Encoding encoding) {
    Encoding own = encoding_of(tensor);
    return own.type == encoding.type &&
           (own.type == TARE_FLOAT32 || (own.affine.scale == encoding.affine.scale &&
                                         own.affine.zero_point == encoding.affine.zero_point));
}

static Encoding as_signed(Encoding unsigned_bytes) {
    TareAffine affine = unsigned_bytes.affine;
    return (Encoding){TARE_INT8,
                      tare_affine_from(affine.scale, affine.zero_point - 128, TARE_CODES_INT8)};
}

static bool convert_once(Draft *draft, size_t *position, Tensor **tensor, Encoding encoding) {
    Tensor *source = *tensor;
    if (has_encoding(source, encoding)) return true;
    for (size_t i = 0; i < source->consumer_count; i++) {
        const Operator *op = source->consumers[i];
        if (op->code != OP_QUANTIZE && op->code != OP_DEQUANTIZE) continue;
        if (op->position >= *position || !has_encoding(op->outputs.items[0], encoding)) continue;
        *tensor = op->outputs.items[0];
        return true;
    }
    bool to_float = encoding.type == TARE_FLOAT32;
    TRY(draft_derive_tensor(draft, source, tare_type_name(encoding.type), tensor));
    (*tensor)->type = TARE_FLOAT32;
    (*tensor)->quantization = (Quantization){0};
    if (!to_float)
        TRY(tensor_set_affine(draft->graph->model->arena, *tensor, encoding.type, encoding.affine));
    Operator op = {.code = to_float ? OP_DEQUANTIZE : OP_QUANTIZE,
                   .inputs = TENSORS(source),
                   .outputs = TENSORS(*tensor)};
    return graph_insert_operator(draft->graph, (*position)++, &op, NULL);
}

bool convert_tensor(Draft *draft, size_t position, Tensor *source, Encoding encoding,
                    Tensor **converted) {
    *converted = source;
    if (has_encoding(source, encoding)) return true;
    /* TFLite Micro converts uint8 only to and from int8. */
    if (source->type == TARE_UINT8 && encoding.type != TARE_INT8)
        TRY(convert_once(draft, &position, converted, as_signed(encoding_of(source))));
    if (encoding.type == TARE_UINT8 && (*converted)->type != TARE_INT8)
        TRY(convert_once(draft, &position, converted, as_signed(encoding)));
    return convert_once(draft, &position, converted, encoding);
}

/* Ties to even, for a magnitude up to LARGEST_HALF. */
static uint16_t half_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint32_t sign = bits >> 16 & 0x8000, magnitude = bits & INT32_MAX;
    if (fabsf(value) < 0x1p-14F) return (uint16_t)(sign | (uint32_t)rintf(fabsf(value) * 0x1p24F));
    uint32_t rounded = magnitude + 0xFFF + (magnitude >> 13 & 1);
    return (uint16_t)(sign | ((rounded >> 13) - ((127 - 15) << 10)));
}

bool halve_constants(Graph *graph, Operator *op) {
    for (size_t slot = 0; slot < op->inputs.count; slot++) {
        Tensor *constant = op->inputs.items[slot], *half;
        if (!constant || !constant->data || constant->type != TARE_FLOAT32) continue;
        const float *values = constant->data;
        size_t count = tensor_elements(constant), fitting = 0;
        while (fitting < count && fabsf(values[fitting]) <= LARGEST_HALF)
            fitting++;
        /* A lone number saves nothing, and may be an epsilon that float16 would lose. */
        if (fitting < count || count <= 1) continue;
        uint16_t *halves;
        TRY(ALLOCATE(graph->model->arena, halves, count));
        for (size_t i = 0; i < count; i++)
            halves[i] = half_bits(values[i]);
        TRY(graph_derive_tensor(graph, constant, "float16", &half));
        half->type = TARE_FLOAT16;
        tensor_set_data(half, halves);
        Tensor *widened;
        TRY(graph_derive_tensor(graph, constant, "float32", &widened));
        widened->name = constant->name;
        Operator widen = {
            .code = OP_DEQUANTIZE, .inputs = TENSORS(half), .outputs = TENSORS(widened)};
        TRY(graph_insert_operator(graph, op->position, &widen, NULL));
        TRY(graph_set_operator_input(graph, op, slot, widened));
    }
    return true;
}
