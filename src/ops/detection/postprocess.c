/* TFLite_Detection_PostProcess: an SSD's offsets and scores become its best few boxes. */
#include <math.h>

#include "base/numbers.h"
#include "graph/values.h"
#include "ops/descriptor.h"
#include "ops/detection/boxes.h"
#include "ops/layout/dimensions.h"
#include "ops/operands.h"
#include "tflite/flexbuffer.h"

enum { OFFSETS, SCORES, ANCHORS, INPUT_COUNT };
enum { OUT_BOXES, OUT_CLASSES, OUT_SCORES, OUT_COUNT, OUTPUT_COUNT };
enum { Y, X, HEIGHT, WIDTH, COORDINATES };

typedef struct {
    const Operator *op;
    size_t boxes, offset_stride, score_stride;
    size_t classes; /* the last of each box's scores; one before them is the background's */
    size_t most_detections, classes_per_box, most_per_class;
    bool by_class;
    float least_score, most_overlap, scales[COORDINATES];
} Detector;

/* One execution, and its scratch memory. */
typedef struct {
    const Detector *detector;
    const Call *call;
    const float *scores; /* of the first box's first class */
    Candidate *candidates, *survivors;
    size_t *taken;
    Box *boxes;
} Detection;

static bool read_count(const Operator *op, const char *key, double value, size_t *count) {
    TRY(flexbuffer_number(op->options.custom, key, &value));
    REQUIRE(value >= 1 && value <= INT32_MAX, "its option %s must be positive, not %g", key, value);
    *count = (size_t)value;
    return true;
}

static bool read_real(const Operator *op, const char *key, float *real) {
    double value = 0;
    TRY(flexbuffer_number(op->options.custom, key, &value));
    *real = (float)value;
    return true;
}

static bool read_options(const Operator *op, Detector *detector) {
    static const char *const scale_keys[] = {"y_scale", "x_scale", "h_scale", "w_scale"};
    for (int i = 0; i < COORDINATES; i++)
        TRY(read_real(op, scale_keys[i], &detector->scales[i]));
    float by_class;
    TRY(read_real(op, "use_regular_nms", &by_class));
    detector->by_class = by_class != 0;
    TRY(read_real(op, "nms_score_threshold", &detector->least_score));
    TRY(read_real(op, "nms_iou_threshold", &detector->most_overlap));
    REQUIRE(detector->most_overlap > 0 && detector->most_overlap <= 1,
            "its option nms_iou_threshold must be above 0 and at most 1");
    if (by_class) TRY(read_count(op, "detections_per_class", 100, &detector->most_per_class));
    return read_count(op, "num_classes", 0, &detector->classes) &&
           read_count(op, "max_detections", 0, &detector->most_detections) &&
           read_count(op, "max_classes_per_detection", 0, &detector->classes_per_box);
}

static bool describe(const Operator *op, Detector *detector) {
    const Tensor *offsets = op->inputs.items[OFFSETS], *scores = op->inputs.items[SCORES];
    *detector = (Detector){.op = op};
    TRY(read_options(op, detector) && require_rank(offsets, 3) && require_rank(scores, 3));
    int32_t boxes = offsets->shape.dims[1], columns = scores->shape.dims[2];
    TRY(require_shape(offsets, &(Shape){3, {1, boxes, MAX(offsets->shape.dims[2], COORDINATES)}}));
    TRY(require_shape(scores, &(Shape){3, {1, boxes, columns}}));
    TRY(require_shape(op->inputs.items[ANCHORS], &(Shape){2, {boxes, COORDINATES}}));
    REQUIRE((size_t)columns - detector->classes <= 1, "has %d scores a box for %zu classes",
            columns, detector->classes);
    detector->boxes = (size_t)boxes;
    detector->offset_stride = shape_channels(&offsets->shape);
    detector->score_stride = (size_t)columns;
    detector->most_per_class = MIN(detector->most_per_class, detector->most_detections);
    detector->most_per_class = MIN(detector->most_per_class, detector->boxes);
    return true;
}

static bool infer_detections(Operator *op) {
    Detector detector;
    Shape shape = {1, {1}};
    TRY(describe(op, &detector));
    op->outputs.items[OUT_COUNT]->shape = shape;
    TRY(shape_append(&shape, (int64_t)(detector.most_detections * detector.classes_per_box)));
    op->outputs.items[OUT_CLASSES]->shape = op->outputs.items[OUT_SCORES]->shape = shape;
    TRY(shape_append(&shape, COORDINATES));
    op->outputs.items[OUT_BOXES]->shape = shape;
    /* The runtimes do the same, so files need not state these types truly. */
    for (int slot = 0; slot < OUTPUT_COUNT; slot++)
        op->outputs.items[slot]->type = TARE_FLOAT32;
    return true;
}

static Box decode_box(const float *scales, const float *offset, const float *anchor) {
    float y = (float)((double)offset[Y] / scales[Y] * anchor[HEIGHT] + anchor[Y]);
    float x = (float)((double)offset[X] / scales[X] * anchor[WIDTH] + anchor[X]);
    float height = (float)(0.5 * exp((double)offset[HEIGHT] / scales[HEIGHT]) * anchor[HEIGHT]);
    float width = (float)(0.5 * exp((double)offset[WIDTH] / scales[WIDTH]) * anchor[WIDTH]);
    return (Box){y - height, x - width, y + height, x + width};
}

/* Leaves in `taken` the boxes that survive, each scored by the best of `count` classes. */
static size_t select_boxes(const Detection *detection, size_t first, size_t count, size_t most) {
    const Detector *detector = detection->detector;
    size_t candidates = 0;
    for (size_t box = 0; box < detector->boxes; box++) {
        const float *scores = detection->scores + box * detector->score_stride + first;
        float best = scores[0];
        for (size_t i = 1; i < count; i++)
            best = MAX(scores[i], best);
        if (best >= detector->least_score)
            detection->candidates[candidates++] = (Candidate){real_key(best), box};
    }
    return suppress_overlaps(detection->boxes, ranking_of(detection->candidates, candidates),
                             detector->most_overlap, most, detection->taken);
}

static float score_of(const Detection *detection, size_t box, size_t class) {
    return detection->scores[box * detection->detector->score_stride + class];
}

static void report(const Detection *detection, size_t place, size_t box, size_t class) {
    void *const *outputs = detection->call->outputs;
    ((Box *)outputs[OUT_BOXES])[place] = detection->boxes[box];
    ((float *)outputs[OUT_CLASSES])[place] = (float)class;
    ((float *)outputs[OUT_SCORES])[place] = score_of(detection, box, class);
}

static size_t detect_across_classes(const Detection *detection) {
    const Detector *detector = detection->detector;
    size_t count = select_boxes(detection, 0, detector->classes, detector->most_detections);
    for (size_t i = 0; i < count; i++) {
        size_t box = detection->taken[i];
        for (size_t class = 0; class < detector->classes; class ++)
            detection->candidates[class] =
                (Candidate){real_key(score_of(detection, box, class)), class};
        Ranking classes = ranking_of(detection->candidates, detector->classes);
        for (size_t k = 0; k < detector->classes_per_box && classes.count; k++)
            report(detection, i * detector->classes_per_box + k, box, ranking_take(&classes));
    }
    return count;
}

static size_t detect_by_class(const Detection *detection) {
    const Detector *detector = detection->detector;
    size_t count = 0;
    for (size_t class = 0; class < detector->classes; class ++) {
        size_t taken = select_boxes(detection, class, 1, detector->most_per_class);
        for (const size_t *box = detection->taken; box < detection->taken + taken; box++)
            detection->survivors[count++] = (Candidate){real_key(score_of(detection, *box, class)),
                                                        class * detector->boxes + *box};
    }
    Ranking survivors = ranking_of(detection->survivors, count);
    for (count = 0; survivors.count && count < detector->most_detections; count++) {
        size_t best = ranking_take(&survivors);
        report(detection, count, best % detector->boxes, best / detector->boxes);
    }
    return count;
}

static size_t candidate_count(const Detector *detector) {
    return MAX(detector->boxes, detector->classes);
}

static bool run_detections(const void *parameters, const Call *call) {
    const Detector *detector = parameters;
    Detection detection = {detector, call, .candidates = call->scratch};
    detection.survivors = detection.candidates + candidate_count(detector);
    detection.taken = (void *)(detection.survivors + detector->classes * detector->most_per_class);
    detection.boxes = (void *)(detection.taken + detector->boxes);
    float *spare = (void *)(detection.boxes + detector->boxes);
    const float *inputs[INPUT_COUNT];
    for (int slot = 0; slot < INPUT_COUNT; slot++) {
        const Tensor *input = detector->op->inputs.items[slot];
        inputs[slot] = call->inputs[slot];
        if (input->type == TARE_FLOAT32) continue;
        TRY(tensor_to_reals(input, call->inputs[slot], spare));
        inputs[slot] = spare;
        spare += tensor_elements(input);
    }
    detection.scores = inputs[SCORES] + (detector->score_stride - detector->classes);
    for (size_t i = 0; i < detector->boxes; i++)
        detection.boxes[i] =
            decode_box(detector->scales, inputs[OFFSETS] + i * detector->offset_stride,
                       inputs[ANCHORS] + i * COORDINATES);
    for (int slot = 0; slot < OUTPUT_COUNT; slot++)
        memset(call->outputs[slot], 0, tensor_bytes(detector->op->outputs.items[slot]));
    *(float *)call->outputs[OUT_COUNT] =
        (float)(detector->by_class ? detect_by_class : detect_across_classes)(&detection);
    return true;
}

static bool prepare_detections(const Operator *op, const Preparation *preparation, Step *step) {
    Detector *detector;
    TRY(ALLOCATE(preparation->arena, detector, 1) && describe(op, detector));
    size_t candidates = candidate_count(detector) + detector->classes * detector->most_per_class;
    *step = (Step){.run = run_detections, .parameters = detector, .parts = 1};
    step->scratch_size =
        candidates * sizeof(Candidate) + detector->boxes * (sizeof(size_t) + sizeof(Box));
    for (int slot = 0; slot < INPUT_COUNT; slot++) {
        const Tensor *input = op->inputs.items[slot];
        TRY(require_type_in(input, TYPE_BIT(TARE_FLOAT32) | TYPE_BIT(TARE_UINT8)));
        if (input->type == TARE_FLOAT32) continue;
        TRY(require_quantized(input));
        step->scratch_size += tensor_elements(input) * sizeof(float);
    }
    return true;
}

static const OpDescriptor descriptors[] = {
    {OP_CUSTOM, "TFLite_Detection_PostProcess", .inputs = {INPUT_COUNT, INPUT_COUNT},
     .outputs = {OUTPUT_COUNT, OUTPUT_COUNT}, .traits = TRAIT_RANKS,
     .infer_shapes = infer_detections, .prepare = prepare_detections},
};
OP_FAMILY(postprocess, descriptors);
