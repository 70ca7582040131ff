/* All that tare knows about one kind of operator. To add an operator, add a row to its family. */
#ifndef OPS_DESCRIPTOR_H
#define OPS_DESCRIPTOR_H

#include "ops/step.h"

enum { ANY_COUNT = 255 };

typedef struct {
    uint8_t least, most; /* the first `least` are present; `most` may be ANY_COUNT */
} Arity;

typedef enum {
    SCALES_NONE,  /* there is no integer form */
    SCALES_FREE,  /* every real input and output has a scale of its own */
    SCALES_SAME,  /* they all share one scale and zero point */
    SCALES_FIXED, /* the inputs are free, and the runtimes fix the output's */
} ScaleRule;

/* The operands of a layer with a filter: symmetric weights, and a bias at the product's scale. */
typedef struct {
    uint8_t data_slot, weights_slot, bias_slot;
    uint8_t channel_axis; /* of the weights */
} FilterRule;

typedef struct {
    float scale;
    int32_t zero_point;
} FixedScale;

/* How the operator is quantized. Its float32 operands become codes; all others keep their type. */
typedef struct {
    ScaleRule scales;
    bool has_int16;
    FixedScale fixed_int8;    /* for SCALES_FIXED; in int16 it is always 1/32768 and 0 */
    const FilterRule *filter; /* or NULL */
    uint8_t symmetric_slots;  /* a bit for each other input whose constant needs zero point 0 */

    /* Whether this float operator's operands and options allow the integer form; NULL if all do. */
    bool (*has_integer_form)(const Operator *op);

    /* For an operator with a scheme of its own: quantizes its constants, state and intermediates,
     * once input 0 and the outputs are integers. Else NULL. */
    bool (*lower_operands)(Graph *graph, Operator *op);
} QuantizationRule;

/* The operator's version by the type of its operands; 0 stands for 1. */
typedef struct {
    uint8_t float32, int8, int16;
    int (*refine)(const Operator *op, int version); /* where options or ranks raise it; or NULL */
} Versions;

typedef enum {
    /* Each output element is a copy of an input element or of 0, at places that the real operands'
     * values do not decide. */
    TRAIT_MOVES_DATA = 1 << 0,
    /* Sorts or picks by value, so that a small error can rearrange its output. */
    TRAIT_RANKS = 1 << 1,
    /* Reads only its inputs' shapes. */
    TRAIT_READS_SHAPES = 1 << 2,
    /* Keeps state or is random, so constant inputs do not make its output constant. */
    TRAIT_STATEFUL = 1 << 3,
    /* Each output element is one function of the inputs' elements at its place. */
    TRAIT_ELEMENTWISE = 1 << 4,
} Trait;

typedef struct {
    OpCode code;
    const char *custom_name;
    Arity inputs, outputs;
    unsigned traits;

    /* Checks the operands' shapes and the options, and sets each output's shape. Operands that
     * decide a shape are constants by now, if they can be. */
    bool (*infer_shapes)(Operator *op);

    /* Checks types and quantization, and fills in the step. It may run on any thread, so it edits
     * nothing of the graph; the step may keep pointers into it. */
    bool (*prepare)(const Operator *op, const Preparation *preparation, Step *step);

    /* The same for the float operator's backward step; NULL if it has none. That step's inputs are
     * the operator's inputs, its outputs, then its outputs' gradients. Its outputs are the inputs'
     * gradients by slot, which it overwrites; they are NULL for constants and all but float32. */
    bool (*prepare_gradient)(const Operator *op, const Preparation *preparation, Step *step);

    /* Multiply-accumulates in one execution; NULL for operators that have none. */
    uint64_t (*count_macs)(const Operator *op);

    QuantizationRule quantization;
    Versions versions;
} OpDescriptor;

typedef struct {
    const OpDescriptor *descriptors;
    size_t count;
} OpFamily;

/* Ends a family's file: OP_FAMILY(pool, descriptors). The build lists the families by this. */
#define OP_FAMILY(name, rows) const OpFamily name##_family = {rows, sizeof(rows) / sizeof(rows)[0]}

/* NULL for an operator that tare cannot run. */
const OpDescriptor *op_descriptor(const Operator *op);

/* Every descriptor in turn, then NULL. */
const OpDescriptor *op_descriptor_at(size_t index);

/* Checks the operand counts, then infers and validates shapes. An error names the operator. */
bool op_infer_shapes(Operator *op) MUST_CHECK;

/* An error names the operator. */
bool op_prepare(const Operator *op, const Preparation *preparation, Step *step) MUST_CHECK;

/* The version that LiteRT expects for these operands and options. */
int op_version(const Operator *op);

uint64_t op_macs(const Operator *op);

/* Roughly what one execution costs, in multiply-accumulates. For limits, not for reports. */
double op_work(const Operator *op);

#endif
