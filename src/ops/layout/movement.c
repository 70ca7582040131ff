#include "ops/layout/movement.h"

#include "base/numbers.h"
#include "ops/operands.h"

/* Less than this is copied sooner than another thread can fetch it from this one's cache. */
enum { PART_BYTES = 128 * 1024 };

typedef struct {
    size_t input, output;
    ptrdiff_t from, to; /* offsets in bytes */
    StridedCopy copy;
} Move;

struct Movement {
    Arena *arena;
    size_t element_size;
    size_t parts;
    Move *moves;
    size_t count;
    union {
        uint8_t bytes[16];
        uint16_t half;
    } zero;
};

bool require_movable(const Operator *op, const Tensor *data) {
    REQUIRE_SUPPORT(type_bits(data->type) >= 8, "tare cannot move the %s elements of \"%.120s\"",
                    tare_type_name(data->type), data->name);
    for (size_t i = 0; i < op->outputs.count; i++)
        TRY(require_type(op->outputs.items[i], data->type));
    return true;
}

static bool run_movement(const void *parameters, const Call *call) {
    const Movement *movement = parameters;
    for (size_t i = 0; i < movement->count; i++) {
        const Move *move = &movement->moves[i];
        const uint8_t *from =
            move->input == ZERO_SLOT ? movement->zero.bytes : call->inputs[move->input];
        strided_copy(&move->copy, from + move->from,
                     (uint8_t *)call->outputs[move->output] + move->to, call->first_part,
                     call->end_part, movement->parts);
    }
    return true;
}

bool movement_begin(const Operator *op, const Tensor *data, const Preparation *preparation,
                    Step *step, Movement **movement) {
    TRY(require_movable(op, data));
    const Tensor *output = op->outputs.items[0];
    Movement *created;
    TRY(ALLOCATE(preparation->arena, created, 1));
    created->arena = preparation->arena;
    created->element_size = element_size(data);
    created->parts = MAX(tensor_bytes(output) / SMALLEST_PART, 1);
    if (type_is_code(output->type) && output->quantization.count) {
        int32_t zero_point = output->quantization.zero_points[0];
        if (output->type == TARE_INT16)
            created->zero.half = (uint16_t)zero_point;
        else
            created->zero.bytes[0] = (uint8_t)zero_point;
    }
    *step = (Step){.run = run_movement,
                   .parameters = created,
                   .parts = created->parts,
                   .most_threads = 1 + tensor_bytes(output) / PART_BYTES};
    *movement = created;
    return true;
}

void movement_keep_order(Movement *movement, Step *step) {
    step->parts = movement->parts = 1;
}

bool movement_add(Movement *movement, size_t input, View from, size_t output, View to) {
    if (!view_elements(&to)) return true;
    ptrdiff_t size = (ptrdiff_t)movement->element_size;
    return APPEND(movement->arena, movement->moves, movement->count,
                  (Move){input, output, from.offset * size, to.offset * size,
                         view_copy(&from, &to, movement->element_size)});
}

bool prepare_single_move(const Operator *op, View from, View to, const Preparation *preparation,
                         Step *step) {
    const Tensor *input = op->inputs.items[0];
    Movement *movement;
    TRY(movement_begin(op, input, preparation, step, &movement));
    TRY(movement_add(movement, 0, from, 0, to));
    if (movement->count && view_elements(&to) == tensor_elements(input)) {
        const StridedCopy *copy = &movement->moves->copy;
        step->is_view = copy->rank == 1 && copy->axes[0].from == copy->axes[0].to;
    }
    return true;
}

void move_now(const void *input, View from, void *output, View to, size_t element_size) {
    if (!view_elements(&to)) return;
    StridedCopy copy = view_copy(&from, &to, element_size);
    strided_copy(&copy, (const uint8_t *)input + (size_t)from.offset * element_size,
                 (uint8_t *)output + (size_t)to.offset * element_size, 0, 1, 1);
}
