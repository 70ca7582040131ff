/* The tables of the .tflite format, and the slots of their fields. */
#ifndef TFLITE_SCHEMA_H
#define TFLITE_SCHEMA_H

#include "graph/opcode.h"
#include "tflite/flatbuffer.h"

#define MODEL_IDENTIFIER "TFL3"

/* The name of the metadata that says that constants follow the flatbuffer. */
#define BUFFER_LOCATION "buffer_location"

enum { SCHEMA_VERSION = 3 };

/* clang-format off */
enum { MODEL_VERSION, MODEL_CODES, MODEL_GRAPHS, MODEL_DESCRIPTION, MODEL_BUFFERS,
       MODEL_METADATA_BUFFERS, MODEL_METADATA, MODEL_SIGNATURES };
enum { CODE_SHORT, CODE_CUSTOM_NAME, CODE_VERSION, CODE_BUILTIN };
enum { GRAPH_TENSORS, GRAPH_INPUTS, GRAPH_OUTPUTS, GRAPH_OPERATORS, GRAPH_NAME, GRAPH_DEBUG_INDEX };
enum { BUFFER_DATA, BUFFER_OFFSET, BUFFER_SIZE };
enum { ENTRY_NAME, ENTRY_INDEX }; /* metadata, and a signature's inputs and outputs */
enum { SIGNATURE_INPUTS, SIGNATURE_OUTPUTS, SIGNATURE_KEY, SIGNATURE_TAG, SIGNATURE_GRAPH };
enum { TENSOR_SHAPE, TENSOR_TYPE, TENSOR_BUFFER, TENSOR_NAME, TENSOR_QUANTIZATION,
       TENSOR_IS_VARIABLE, TENSOR_SPARSITY, TENSOR_SHAPE_SIGNATURE, TENSOR_HAS_RANK,
       TENSOR_VARIANTS, TENSOR_EXTERNAL_BUFFER };
enum { QUANTIZATION_MIN, QUANTIZATION_MAX, QUANTIZATION_SCALES, QUANTIZATION_ZERO_POINTS,
       QUANTIZATION_DETAILS_TYPE, QUANTIZATION_DETAILS, QUANTIZATION_AXIS };
enum { DETAILS_CUSTOM = 1, DETAILS_BLOCKWISE, DETAILS_MULTI_AXIS };
enum { BLOCK_SCALES, BLOCK_ZERO_POINTS, BLOCK_TENSOR_COUNT }; /* of the last two */
enum { SPARSITY_ORDER, SPARSITY_BLOCK_MAP, SPARSITY_LEVELS };
enum { LEVEL_FORMAT, LEVEL_DENSE_SIZE, LEVEL_SEGMENTS_TYPE, LEVEL_SEGMENTS, LEVEL_INDICES_TYPE,
       LEVEL_INDICES };
enum { OPERATOR_CODE, OPERATOR_INPUTS, OPERATOR_OUTPUTS, OPERATOR_OPTIONS_TYPE, OPERATOR_OPTIONS,
       OPERATOR_CUSTOM, OPERATOR_CUSTOM_FORMAT, OPERATOR_MUTATING, OPERATOR_INTERMEDIATES,
       OPERATOR_CUSTOM_OFFSET, OPERATOR_CUSTOM_SIZE, OPERATOR_OPTIONS_2_TYPE, OPERATOR_OPTIONS_2,
       OPERATOR_DEBUG_INDEX };
/* clang-format on */

extern const Schema model_schema, code_schema, graph_schema, buffer_schema, entry_schema,
    signature_schema, tensor_schema, quantization_schema, operator_schema;

enum { OPTIONS_COUNT = 127, OPTIONS_2_COUNT = 24 };
extern const Schema options_union[OPTIONS_COUNT], options_2_union[OPTIONS_2_COUNT];

typedef struct {
    size_t slot;    /* OPERATOR_OPTIONS or OPERATOR_OPTIONS_2 */
    uint8_t member; /* of that union */
    const Schema *schema;
} OptionsTable;

/* The table that fills Options for an operator. Its schema has no fields if there is none. */
OptionsTable options_table(OpCode code);

#endif
