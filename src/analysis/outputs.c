#include "analysis/outputs.h"

#include <string.h>

#include "base/numbers.h"
#include "ops/descriptor.h"

enum {
    MAX_PARTS = 32, /* more are steps in time, not unlike quantities */
    MAX_DEPTH = 32, /* of the operators that are looked behind */
    LEAST_ANCHORS = 16,
    BOX_SIDES = 4,
    MOST_BOX_VALUES = 36,   /* with key points, or for nine anchors; more are features */
    MOST_NAMED_CLASSES = 4, /* more, without boxes, are a vocabulary that goes to a softmax */
};

bool tensor_is_real(const Tensor *tensor) {
    if (type_is_code(tensor->type)) return tensor->quantization.count > 0;
    return tensor->type == TARE_FLOAT32 || tensor->type == TARE_FLOAT16;
}

bool operator_keeps_values(const Operator *op) {
    switch (op->code) {
    case OP_RESHAPE:
    case OP_SQUEEZE:
    case OP_EXPAND_DIMS:
    case OP_QUANTIZE:
    case OP_DEQUANTIZE: return true;
    default: return false;
    }
}

static const Tensor *behind_views(const Tensor *tensor) {
    while (tensor->producer && operator_keeps_values(tensor->producer))
        tensor = tensor->producer->inputs.items[0];
    return tensor;
}

static Origin origin_of(const Tensor *tensor) {
    for (int depth = 0; depth < MAX_DEPTH; depth++) {
        const Operator *op = behind_views(tensor)->producer;
        if (!op || op->options.activation != ACTIVATION_NONE) break;
        switch (op->code) {
        case OP_SOFTMAX: return depth ? ORIGIN_OTHER : ORIGIN_SOFTMAX;
        case OP_CONV_2D:
        case OP_DEPTHWISE_CONV_2D:
        case OP_TRANSPOSE_CONV:
        case OP_FULLY_CONNECTED:
        case OP_BATCH_MATMUL: return ORIGIN_LINEAR;
        case OP_ADD:
        case OP_MUL:
            if (!op->inputs.items[1]->data) return ORIGIN_OTHER;
            break;
        case OP_MEAN:
        case OP_AVERAGE_POOL_2D:
        case OP_RESIZE_BILINEAR:
        case OP_RESIZE_NEAREST_NEIGHBOR: break;
        default:
            if (!op_descriptor(op) || !(op_descriptor(op)->traits & TRAIT_MOVES_DATA))
                return ORIGIN_OTHER;
        }
        tensor = op->inputs.items[op->code == OP_SPLIT]; /* which has its axis first */
    }
    return ORIGIN_OTHER;
}

/* Marks what an operator that ranks has touched. */
static void mark_ranked(const Graph *graph, bool *ranked) {
    for (size_t i = 0; i < graph->operator_count; i++) {
        const Operator *op = graph->operators[i];
        const OpDescriptor *descriptor = op_descriptor(op);
        bool touched = descriptor && descriptor->traits & TRAIT_RANKS;
        for (size_t slot = 0; slot < op->inputs.count; slot++)
            touched |= op->inputs.items[slot] && ranked[op->inputs.items[slot]->index];
        for (size_t slot = 0; slot < op->outputs.count; slot++)
            ranked[op->outputs.items[slot]->index] = touched;
    }
}

typedef struct {
    Arena *arena;
    Outputs *outputs;
    bool *kept;
    bool *ranked;
    bool *needed; /* by an output that cannot be judged itself */
} Search;

static bool can_judge(const Search *search, const Tensor *tensor) {
    return tensor_is_real(tensor) && !search->ranked[tensor->index];
}

typedef struct {
    const Tensor *sources[MAX_PARTS];
    const char *names[MAX_PARTS];
    size_t count;
    bool too_many;
} Parts;

/* "[...,0:4]", or "[:,0:512]" for an inner axis. */
static const char *name_part(Arena *arena, const char *whole, const Shape *shape, int axis,
                             size_t first, size_t end) {
    static const char colons[] = ":,:,:,:,:,:,:,:,";
    if (axis > 1 && axis == shape->rank - 1)
        return arena_format(arena, "%s[...,%zu:%zu]", whole, first, end);
    return arena_format(arena, "%s[%.*s%zu:%zu]", whole, 2 * axis, colons, first, end);
}

/* Gives each of the tensor's elements the number of its part. */
static bool label_parts(Arena *arena, const Tensor *tensor, const char *name, int depth,
                        Parts *parts, uint8_t *labels) {
    const Tensor *source = behind_views(tensor);
    const Operator *op = source->producer;
    if (!op || op->code != OP_CONCATENATION || depth == MAX_DEPTH) {
        parts->too_many |= parts->count == MAX_PARTS;
        if (parts->too_many) return true;
        memset(labels, (int)parts->count, tensor_elements(tensor));
        parts->sources[parts->count] = source;
        parts->names[parts->count++] = name;
        return true;
    }
    const Shape *shape = &source->shape;
    int axis = op->options.axis < 0 ? op->options.axis + shape->rank : op->options.axis;
    size_t rows = shape_product(shape, 0, axis);
    size_t inner = shape_product(shape, axis + 1, shape->rank), first = 0;
    for (size_t slot = 0; slot < op->inputs.count && !parts->too_many; slot++) {
        SCOPED_ARENA(scratch);
        const Tensor *input = op->inputs.items[slot];
        size_t width = (size_t)input->shape.dims[axis];
        if (!width) continue;
        const char *part_name = name_part(arena, name, shape, axis, first, first + width);
        uint8_t *own;
        TRY(part_name && ALLOCATE(&scratch, own, tensor_elements(input)));
        TRY(label_parts(arena, input, part_name, depth + 1, parts, own));
        for (size_t row = 0; row < rows; row++)
            memcpy(labels + (row * (size_t)shape->dims[axis] + first) * inner,
                   own + row * width * inner, width * inner);
        first += width;
    }
    return true;
}

static bool collect_runs(Arena *arena, const uint8_t *labels, size_t count, size_t label,
                         Judged *part) {
    Run *runs = NULL;
    for (size_t i = 0; i < count; i++) {
        if (labels[i] != label) continue;
        if (!i || labels[i - 1] != label) TRY(APPEND(arena, runs, part->run_count, (Run){i}));
        runs[part->run_count - 1].count++;
        part->elements++;
    }
    part->runs = runs;
    return true;
}

static bool add_parts(Arena *arena, const Tensor *tensor, Outputs *outputs) {
    const Operator *op = behind_views(tensor)->producer;
    if (!op || op->code != OP_CONCATENATION) return true;
    SCOPED_ARENA(scratch);
    size_t whole = outputs->count - 1, count = tensor_elements(tensor);
    Parts parts = {0};
    uint8_t *labels;
    TRY(ALLOCATE(&scratch, labels, count));
    TRY(label_parts(arena, tensor, outputs->judged[whole].name, 0, &parts, labels));
    if (parts.too_many || parts.count < 2) return true;
    for (size_t i = 0; i < parts.count; i++) {
        if (parts.sources[i]->data) continue;
        Judged part = {parts.names[i], outputs->judged[whole].tensor, .is_part = true,
                       .source = parts.sources[i], .origin = origin_of(parts.sources[i])};
        TRY(collect_runs(arena, labels, count, i, &part));
        TRY(APPEND(arena, outputs->judged, outputs->count, part));
        outputs->judged[whole].part_count++;
    }
    return true;
}

static bool add_tensor(Search *search, Tensor *tensor, const char *name) {
    Arena *arena = search->arena;
    Outputs *outputs = search->outputs;
    size_t elements = tensor_elements(tensor), index = outputs->tensors.count;
    if (tensor->data || !elements || search->kept[tensor->index]) return true;
    search->kept[tensor->index] = true;
    Run *all;
    TRY(DUPLICATE(arena, all, (&(Run){0, elements}), 1));
    Judged whole = {name,
                    index,
                    .runs = all,
                    .run_count = 1,
                    .elements = elements,
                    .classes = shape_channels(&tensor->shape),
                    .origin = origin_of(tensor)};
    /* Classifiers from PyTorch end in [1,N,1,1]. */
    if (tensor->shape.rank == 4 && (size_t)tensor->shape.dims[1] == elements)
        whole.classes = elements;
    TRY(APPEND(arena, outputs->wholes, index, outputs->count));
    TRY(APPEND(arena, outputs->tensors.items, outputs->tensors.count, tensor));
    return APPEND(arena, outputs->judged, outputs->count, whole) &&
           add_parts(arena, tensor, outputs);
}

/* Adds the last values that can be judged on the way to the needed tensors. */
static bool add_forerunners(Search *search, const Graph *graph) {
    for (size_t i = graph->operator_count; i-- > 0;) {
        const Operator *op = graph->operators[i];
        bool needed = false;
        for (size_t slot = 0; slot < op->outputs.count; slot++)
            needed |= search->needed[op->outputs.items[slot]->index];
        for (size_t slot = 0; needed && slot < op->inputs.count; slot++) {
            Tensor *input = op->inputs.items[slot];
            if (input && can_judge(search, input))
                TRY(add_tensor(search, input, input->name));
            else if (input)
                search->needed[input->index] = true;
        }
    }
    return true;
}

/* A detector has a row of scores, and in another output a box, for each of many anchors. */
static void mark_detectors(Outputs *outputs) {
    for (size_t i = 0; i < outputs->tensors.count; i++) {
        Judged *scores = &outputs->judged[outputs->wholes[i]];
        size_t anchors = scores->elements / scores->classes;
        if (scores->origin != ORIGIN_LINEAR || anchors < LEAST_ANCHORS) continue;
        bool detects = scores->classes <= MOST_NAMED_CLASSES &&
                       (strcasestr(scores->name, "score") || strcasestr(scores->name, "class") ||
                        strcasestr(scores->name, "logit"));
        for (size_t k = 0; k < MIN(outputs->tensors.count, (size_t)MAX_PARTS); k++) {
            const Judged *boxes = &outputs->judged[outputs->wholes[k]];
            detects |= boxes->classes >= BOX_SIDES && boxes->classes <= MOST_BOX_VALUES &&
                       boxes->classes != scores->classes &&
                       boxes->elements / boxes->classes == anchors;
        }
        for (size_t k = 0; detects && k <= scores->part_count; k++)
            if (scores[k].origin == ORIGIN_LINEAR) scores[k].origin = ORIGIN_DETECTOR;
    }
}

bool outputs_find(Arena *arena, const Graph *graph, Outputs *outputs) {
    SCOPED_ARENA(scratch);
    Search search = {arena, outputs};
    TRY(ALLOCATE(arena, search.kept, graph->tensor_count));
    TRY(ALLOCATE(&scratch, search.ranked, graph->tensor_count));
    TRY(ALLOCATE(&scratch, search.needed, graph->tensor_count));
    *outputs = (Outputs){.kept = search.kept};
    mark_ranked(graph, search.ranked);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        Tensor *output = graph->outputs.items[i];
        if (can_judge(&search, output))
            TRY(add_tensor(&search, output, graph_output_name(graph, i)));
        else
            search.needed[output->index] = true;
    }
    TRY(add_forerunners(&search, graph));
    mark_detectors(outputs);
    return true;
}
