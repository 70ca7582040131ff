#include "tflite/schema.h"

static const Schema details_union[] = {
    [DETAILS_CUSTOM] = SCHEMA("CustomQuantization", {VECTOR(1)}),
    [DETAILS_BLOCKWISE] =
        SCHEMA("BlockwiseQuantization", {SCALAR(4)}, {SCALAR(4)}, {SCALAR(4)}, {VECTOR(4)}),
    [DETAILS_MULTI_AXIS] =
        SCHEMA("MultiAxisQuantization", {SCALAR(4)}, {SCALAR(4)}, {SCALAR(4)}, {VECTOR(4)}),
};

const Schema quantization_schema =
    SCHEMA("QuantizationParameters", {VECTOR(4)}, {VECTOR(4)}, {VECTOR(4)}, {VECTOR(8)},
           {SCALAR(1)}, {UNION(details_union)}, {SCALAR(4)});

static const Schema indices_union[] = {
    [1] = SCHEMA("Int32Vector", {VECTOR(4)}),
    [2] = SCHEMA("Uint16Vector", {VECTOR(2)}),
    [3] = SCHEMA("Uint8Vector", {VECTOR(1)}),
};

static const Schema level_schema =
    SCHEMA("DimensionMetadata", {SCALAR(1)}, {SCALAR(4)}, {SCALAR(1)}, {UNION(indices_union)},
           {SCALAR(1)}, {UNION(indices_union)});

static const Schema sparsity_schema =
    SCHEMA("SparsityParameters", {VECTOR(4)}, {VECTOR(4)}, {TABLES(level_schema)});

static const Schema variant_schema =
    SCHEMA("VariantSubType", {VECTOR(4)}, {SCALAR(1)}, {SCALAR(1)});

const Schema tensor_schema =
    SCHEMA("Tensor", {VECTOR(4)}, {SCALAR(1)}, {SCALAR(4)}, {STRING}, {TABLE(quantization_schema)},
           {SCALAR(1)}, {TABLE(sparsity_schema)}, {VECTOR(4)}, {SCALAR(1)},
           {TABLES(variant_schema)}, {SCALAR(4)});

const Schema operator_schema =
    SCHEMA("Operator", {SCALAR(4)}, {VECTOR(4)}, {VECTOR(4)}, {SCALAR(1)}, {UNION(options_union)},
           {PAYLOAD}, {SCALAR(1)}, {VECTOR(1)}, {VECTOR(4)}, {SCALAR(8)}, {SCALAR(8)}, {SCALAR(1)},
           {UNION(options_2_union)}, {SCALAR(4), .fallback = -1});

const Schema graph_schema =
    SCHEMA("SubGraph", {TABLES(tensor_schema)}, {VECTOR(4)}, {VECTOR(4)}, {TABLES(operator_schema)},
           {STRING}, {SCALAR(4), .fallback = -1});

const Schema code_schema =
    SCHEMA("OperatorCode", {SCALAR(1)}, {STRING}, {SCALAR(4), .fallback = 1}, {SCALAR(4)});

const Schema buffer_schema = SCHEMA("Buffer", {PAYLOAD}, {SCALAR(8)}, {SCALAR(8)});

const Schema entry_schema = SCHEMA("Metadata or TensorMap", {STRING}, {SCALAR(4)});

const Schema signature_schema = SCHEMA("SignatureDef", {TABLES(entry_schema)},
                                       {TABLES(entry_schema)}, {STRING}, {STRING}, {SCALAR(4)});

const Schema model_schema = SCHEMA("Model", {SCALAR(4)}, {TABLES(code_schema)},
                                   {TABLES(graph_schema)}, {STRING}, {TABLES(buffer_schema)},
                                   {VECTOR(4)}, {TABLES(entry_schema)}, {TABLES(signature_schema)});
