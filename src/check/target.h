/* What each runtime or accelerator takes. `check` and the quantizer both obey these profiles. */
#ifndef CHECK_TARGET_H
#define CHECK_TARGET_H

#include "ops/operands.h"
#include "tare/check.h"

/* The tables judge these types. Others, such as bool, pass wherever a CPU has the operator. */
enum {
    FLOAT32 = TYPE_BIT(TARE_FLOAT32),
    INT8 = TYPE_BIT(TARE_INT8),
    UINT8 = TYPE_BIT(TARE_UINT8),
    INT16 = TYPE_BIT(TARE_INT16),
    INT32 = TYPE_BIT(TARE_INT32),
    JUDGED_TYPES = FLOAT32 | INT8 | UINT8 | INT16 | INT32,
};

/* Operators that take the same types of data. */
typedef struct {
    TypeSet types; /* 0 ends a list of groups */
    const OpCode *codes;
    size_t count;
} OperatorGroup;

#define GROUP(types, ...)                                                                          \
    { types, (const OpCode[]){__VA_ARGS__}, sizeof((OpCode[]){__VA_ARGS__}) / sizeof(OpCode) }

struct Checker;

/* What a target asks of one kind of operator. Zero asks nothing. */
typedef struct {
    uint8_t constant_slots; /* a bit for each input that must be a constant */
    uint8_t max_rank, max_stride;
    bool no_activation;
    void (*check)(struct Checker *checker, const Operator *op); /* for all else */
} OperatorLimits;

typedef struct Target {
    const char *name;
    const char *title;             /* for sentences: "TFLite Micro" */
    const struct Target *host;     /* runs what an accelerator does not; NULL for a CPU runtime */
    const char *compiled_operator; /* the custom operator that its compiler writes, or NULL */
    TareType default_io;

    bool float_operators;
    bool float16_weights;
    bool hybrid; /* float activations with int8 weights */
    bool per_channel_dense;
    bool control_flow;
    bool rounds_once;        /* its usual int8 kernels do, where the reference ones round twice */
    bool trusts_bias_scales; /* of 8-bit layers, where other runtimes refuse a wrong one */
    int bias_bits;           /* of an int64 bias, with its sign */
    size_t max_concatenation_inputs; /* SIZE_MAX for no limit */
    int max_rank;
    bool drops_shape_arithmetic; /* that only tells a RESHAPE the shape which it has */
    bool static_shapes;          /* but for the batch */

    const OperatorGroup *operators;
    const char *const *custom_operators; /* ends with NULL; or NULL */
    const uint8_t *last_versions;        /* by code, with 0 for 1; NULL if versions are ignored */
    const OperatorLimits *limits;        /* by code */
    const OperatorGroup *rescaling;      /* those that, here, need not obey a same or fixed scale */
    void (*check_tensor)(struct Checker *checker, const Tensor *tensor); /* or NULL */
} Target;

/* A layer's multiplier, input scale * weight scale / output scale, must stay below these. XNNPACK
 * refuses the first, and the 16x8 kernels are written only for less than the second. */
#define MAX_LAYER_MULTIPLIER 256.0
#define MAX_WIDE_MULTIPLIER 128.0

/* Integer ADD and SUB abort unless each input scale is below the output's times this. */
#define MAX_INT8_SUM_RATIO 0x1p19
#define MAX_INT16_SUM_RATIO 0x1p14

/* The runtimes refuse a fused activation whose bound, as a code, reaches this. */
#define MAX_CLAMP_CODE 0x1p31F

/* The fixed-point int8 SOFTMAX aborts when a row's exponentials, the largest being 1, add to this.
 */
enum { MAX_SOFTMAX_SUM = 512 };

extern const Target litert_target, micro_target, edgetpu_target, hexagon_target, ethos_u_target;

/* NULL for a value outside the enumeration. */
const Target *target_profile(TareTarget target);

/* The runtime that runs the target's models: its host, or itself. */
static inline const Target *target_cpu(const Target *target) {
    return target->host ? target->host : target;
}

/* The types of the group that holds an operator, or 0. `groups` may be NULL. */
TypeSet group_types(const OperatorGroup *groups, OpCode code);

/* Whether the target has this operator, builtin or custom, for data of this type. */
bool target_has(const Target *target, const Operator *op, TareType type);

/* Whether the target has this builtin operator in the version that it holds. */
bool target_has_version(const Target *target, const Operator *op);

/* The accelerator whose compiler wrote this operator, or NULL. */
const Target *compiled_for(const Operator *op);

#endif
