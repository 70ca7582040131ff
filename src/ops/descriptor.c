#include "ops/descriptor.h"

#include <string.h>

#include "base/numbers.h"

#define FAMILY(name) extern const OpFamily name##_family;
#include "op_families.inc"
#undef FAMILY

static const OpFamily *const families[] = {
#define FAMILY(name) &name##_family,
#include "op_families.inc"
    NULL};

const OpDescriptor *op_descriptor_at(size_t index) {
    for (const OpFamily *const *family = families; *family; index -= (*family++)->count)
        if (index < (*family)->count) return &(*family)->descriptors[index];
    return NULL;
}

const OpDescriptor *op_descriptor(const Operator *op) {
    for (const OpFamily *const *family = families; *family; family++) {
        for (size_t i = 0; i < (*family)->count; i++) {
            const OpDescriptor *descriptor = &(*family)->descriptors[i];
            if (descriptor->code != op->code) continue;
            if (op->code != OP_CUSTOM || !strcmp(descriptor->custom_name, operator_name(op)))
                return descriptor;
        }
    }
    return NULL;
}

static bool check_arity(TensorList list, Arity arity, const char *side) {
    REQUIRE(list.count >= arity.least, "has %zu %ss, but needs %d", list.count, side, arity.least);
    REQUIRE(list.count <= arity.most || arity.most == ANY_COUNT, "has %zu %ss, but takes only %d",
            list.count, side, arity.most);
    for (size_t i = 0; i < (arity.most == ANY_COUNT ? list.count : arity.least); i++)
        REQUIRE(list.items[i], "%s %zu is missing", side, i);
    return true;
}

static bool check_counts(const Operator *op, const OpDescriptor *descriptor) {
    return check_arity(op->inputs, descriptor->inputs, "input") &&
           check_arity(op->outputs, descriptor->outputs, "output");
}

static bool infer_shapes(Operator *op) {
    const OpDescriptor *descriptor = op_descriptor(op);
    REQUIRE_SUPPORT(descriptor, "tare cannot run this operator");
    TRY(check_counts(op, descriptor) && descriptor->infer_shapes(op));
    for (size_t i = 0; i < op->outputs.count; i++)
        TRY(shape_validate(&op->outputs.items[i]->shape));
    return true;
}

bool op_infer_shapes(Operator *op) {
    return infer_shapes(op) || fail_in_operator(op);
}

bool op_prepare(const Operator *op, const Preparation *preparation, Step *step) {
    *step = (Step){.parts = 1};
    return op_descriptor(op)->prepare(op, preparation, step) || fail_in_operator(op);
}

/* The first quantized operand's type decides, an activation's before a constant's. */
static TareType versioned_type(const Operator *op) {
    for (size_t i = 0; i < op->inputs.count; i++) {
        const Tensor *input = op->inputs.items[i];
        if (input && !input->data && type_is_code(input->type)) return input->type;
    }
    return op->outputs.count ? op->outputs.items[0]->type : TARE_FLOAT32;
}

int op_version(const Operator *op) {
    const OpDescriptor *descriptor = op_descriptor(op);
    if (!descriptor || !check_counts(op, descriptor)) return op->version;
    const Versions *versions = &descriptor->versions;
    TareType type = versioned_type(op);
    int version = versions->float32;
    if (type == TARE_INT8) version = versions->int8;
    if (type == TARE_INT16) version = versions->int16;
    if (!version) version = 1;
    return versions->refine ? versions->refine(op, version) : version;
}

uint64_t op_macs(const Operator *op) {
    const OpDescriptor *descriptor = op_descriptor(op);
    return descriptor && descriptor->count_macs ? descriptor->count_macs(op) : 0;
}

static double total_elements(TensorList list) {
    double total = 0;
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i]) total += (double)tensor_elements(list.items[i]);
    return total;
}

double op_work(const Operator *op) {
    enum { WORK_PER_ELEMENT = 8 };
    double inputs = total_elements(op->inputs), outputs = total_elements(op->outputs);
    double window =
        (double)op->options.filter_height * op->options.filter_width + 2.0 * op->options.radius;
    if (op_descriptor(op)->traits & (TRAIT_MOVES_DATA | TRAIT_READS_SHAPES)) inputs = 0;
    return (double)op_macs(op) + outputs * CLAMP(window, 0, inputs) +
           WORK_PER_ELEMENT * (inputs + outputs);
}
