#include "quantize/precision.h"

#include <fnmatch.h>
#include <string.h>

#include "quantize/linear.h"
#include "quantize/lower/stand_ins.h"
#include "quantize/subject.h"

static bool list_has_real(TensorList list) {
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i] && list.items[i]->type == TARE_FLOAT32) return true;
    return false;
}

bool operator_is_real(const Operator *op) {
    const OpDescriptor *descriptor = op_descriptor(op);
    if (descriptor && descriptor->traits & TRAIT_READS_SHAPES) return false;
    return list_has_real(op->inputs) || list_has_real(op->outputs);
}

static bool has_integer_form(const Target *target, const Operator *op, TareType type) {
    const QuantizationRule *rule = &op_descriptor(op)->quantization;
    Linear layer;
    if (op->code == OP_HARD_SWISH && type == TARE_INT16) /* it is then written as ADD and MUL */
        return target_has(target, &(Operator){.code = OP_MUL}, type) &&
               target_has(target, &(Operator){.code = OP_ADD}, type);
    if (op->code == OP_FAKE_QUANT) return true; /* it becomes its output's scale */
    if (rule->scales == SCALES_NONE || (type == TARE_INT16 && !rule->has_int16)) return false;
    if (rule->has_integer_form && !rule->has_integer_form(op)) return false;
    if (rule->filter && !linear_of(op, &layer)) return false;
    return target_has(target, op, type);
}

static bool runs_in_float(const Target *target, const Operator *op) {
    return op->code == OP_DEQUANTIZE || target_has(target_cpu(target), op, TARE_FLOAT32);
}

bool operator_takes(const TareRecipe *recipe, const Operator *op, TareType type) {
    if (type_is_code(type)) return has_integer_form(recipe->target, op, type);
    return recipe_allows_float(recipe) && runs_in_float(recipe->target, op);
}

bool operator_needs_stand_in(const TareRecipe *recipe, const Operator *op) {
    return !has_integer_form(recipe->target, op, TARE_INT8) &&
           !has_integer_form(target_cpu(recipe->target), op, TARE_INT8);
}

static bool is_detection(const Operator *op) {
    return op && !strcmp(operator_name(op), "TFLite_Detection_PostProcess");
}

bool ends_in_detection(const Graph *graph) {
    for (size_t i = 0; i < graph->outputs.count; i++)
        if (is_detection(graph->outputs.items[i]->producer)) return true;
    return false;
}

static bool matches(const char *pattern, const Operator *op) {
    for (size_t i = 0; i < op->outputs.count; i++) {
        const char *name = op->outputs.items[i]->name;
        if (!strcmp(pattern, name) || !fnmatch(pattern, name, 0)) return true;
    }
    return !fnmatch(pattern, operator_name(op), 0);
}

TareType kept_precision(const TareRecipe *recipe, const Operator *op) {
    for (size_t i = recipe->keep_count; i-- > 0;)
        if (matches(recipe->keeps[i].pattern, op)) return recipe->keeps[i].type;
    return UNSTATED_TYPE;
}

bool require_keeps_match(const TareRecipe *recipe, const Model *model) {
    for (size_t k = 0; k < recipe->keep_count; k++) {
        const Keep *keep = &recipe->keeps[k];
        bool found = false;
        for (size_t g = 0; g < model->graph_count; g++)
            for (size_t i = 0; !found && i < model->graphs[g]->operator_count; i++)
                found = matches(keep->pattern, model->graphs[g]->operators[i]);
        REQUIRE(found, "--keep \"%s\" matches no operator; `tare inspect` lists their names",
                keep->pattern);
    }
    return true;
}

/* UNSTATED_TYPE if the operator takes none that the recipe allows. */
static TareType best_precision(const TareRecipe *recipe, const Operator *op) {
    TareType scheme = recipe_activation_type(recipe), kept = kept_precision(recipe, op);
    const TareType preferences[] = {kept == UNSTATED_TYPE ? scheme : kept, TARE_FLOAT32, scheme,
                                    TARE_INT8};
    for (size_t i = 0; i < COUNT_OF(preferences); i++)
        if (operator_takes(recipe, op, preferences[i])) return preferences[i];
    /* What an accelerator lacks runs on the CPU beside it. */
    const Target *cpu = target_cpu(recipe->target);
    if (has_integer_form(cpu, op, scheme)) return scheme;
    if (has_integer_form(cpu, op, TARE_INT8)) return TARE_INT8;
    if (recipe->io == TARE_FLOAT32 && runs_in_float(cpu, op)) return TARE_FLOAT32;
    if (recipe->output_type == TARE_FLOAT32 && is_detection(op)) return TARE_FLOAT32;
    return stand_in_for(op) ? TARE_INT8 : UNSTATED_TYPE;
}

/* `names` has " NAME," for each kind of operator. */
static bool note_kind(Arena *arena, const char **names, const Operator *op) {
    if (strlen(*names) > MESSAGE_SIZE) return true;
    const char *entry = arena_format(arena, " %s,", operator_name(op));
    return entry &&
           (strstr(*names, entry) || (*names = arena_format(arena, "%s%s", *names, entry)));
}

bool choose_precisions(const TareRecipe *recipe, Draft *draft) {
    SCOPED_ARENA(scratch);
    const Graph *graph = draft->graph;
    const char *refused = "", *missing = "";
    for (size_t i = 0; i < graph->inputs.count; i++)
        draft->choices[graph->inputs.items[i]->index].precision = recipe->input_type;
    for (size_t i = 0; i < graph->operator_count; i++) {
        const Operator *op = graph->operators[i];
        if (!operator_is_real(op)) continue;
        TareType precision = best_precision(recipe, op);
        draft_set_precision(draft, op, precision);
        if (precision == UNSTATED_TYPE)
            TRY(note_kind(&scratch, runs_in_float(recipe->target, op) ? &refused : &missing, op));
    }
    if (*missing)
        return FAIL(TARE_REFUSED,
                    "%s lacks these operators:%.*s. Replace them in the model, or use --target "
                    "litert",
                    target_cpu(recipe->target)->title, (int)strlen(missing) - 1, missing);
    return !*refused ||
           FAIL(TARE_REFUSED,
                "these operators have no integer form on %s:%.*s. With --io float they stay in "
                "float, and --input-type and --output-type can still make either end integer",
                recipe->target->name, (int)strlen(refused) - 1, refused);
}

static TareType stored_type(TareType precision) {
    return precision == TARE_FLOAT16 ? TARE_FLOAT32 : precision;
}

static bool only_moves(const Operator *op) {
    return op_descriptor(op)->traits & TRAIT_MOVES_DATA && operator_is_real(op);
}

/* The widest type in which the operator's outputs are read in the end. */
static TareType wanted_type(const Operator *op, const TareType *wanted) {
    TareType widest = TARE_INT8;
    for (size_t i = 0; i < op->outputs.count; i++)
        if (type_bits(wanted[op->outputs.items[i]->index]) > type_bits(widest))
            widest = wanted[op->outputs.items[i]->index];
    return widest;
}

bool spread_precisions(const TareRecipe *recipe, Draft *draft) {
    SCOPED_ARENA(scratch);
    const Graph *graph = draft->graph;
    TareType *wanted;
    TRY(ALLOCATE(&scratch, wanted, graph->tensor_count));
    for (size_t t = 0; t < graph->tensor_count; t++)
        wanted[t] = TARE_INT8;
    for (size_t i = 0; i < graph->outputs.count; i++)
        wanted[graph->outputs.items[i]->index] = recipe->output_type;
    for (size_t i = graph->operator_count; i-- > 0;) {
        const Operator *op = graph->operators[i];
        if (!operator_is_real(op)) continue;
        TareType type =
            only_moves(op) ? wanted_type(op, wanted) : stored_type(draft_precision(draft, op));
        for (size_t slot = 0; slot < op->inputs.count; slot++) {
            const Tensor *input = op->inputs.items[slot];
            if (input && type_bits(type) > type_bits(wanted[input->index]))
                wanted[input->index] = type;
        }
    }
    for (size_t i = 0; i < graph->operator_count; i++) {
        const Operator *op = graph->operators[i];
        if (!only_moves(op)) continue;
        TareType given = TARE_INT8, type = wanted_type(op, wanted);
        for (size_t slot = 0; slot < op->inputs.count; slot++) {
            const Tensor *input = op->inputs.items[slot];
            if (!is_real_activation(input)) continue;
            TareType own = stored_type(draft->choices[input->index].precision);
            if (type_bits(own) > type_bits(given)) given = own;
        }
        if (type_bits(given) < type_bits(type)) type = given;
        if (type_bits(type) > type_bits(draft_precision(draft, op)) &&
            operator_takes(recipe, op, type))
            draft_set_precision(draft, op, type);
    }
    return true;
}
