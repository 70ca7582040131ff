#include "check/target.h"

#include <string.h>

static const Target *const targets[TARE_TARGET_COUNT] = {
    [TARE_TARGET_LITERT] = &litert_target,   [TARE_TARGET_MICRO] = &micro_target,
    [TARE_TARGET_EDGETPU] = &edgetpu_target, [TARE_TARGET_HEXAGON] = &hexagon_target,
    [TARE_TARGET_ETHOS_U] = &ethos_u_target,
};

const Target *target_profile(TareTarget target) {
    return (unsigned)target < TARE_TARGET_COUNT ? targets[target] : NULL;
}

TypeSet group_types(const OperatorGroup *groups, OpCode code) {
    for (const OperatorGroup *group = groups; group && group->types; group++)
        for (size_t i = 0; i < group->count; i++)
            if (group->codes[i] == code) return group->types;
    return 0;
}

bool target_has(const Target *target, const Operator *op, TareType type) {
    if (op->code != OP_CUSTOM) {
        TypeSet types = group_types(target->operators, op->code);
        if (types && !target->host) types |= ~(TypeSet)JUDGED_TYPES;
        return types & TYPE_BIT(type);
    }
    for (const char *const *name = target->custom_operators; name && *name; name++)
        if (!strcmp(*name, operator_name(op))) return true;
    return false;
}

bool target_has_version(const Target *target, const Operator *op) {
    if (!group_types(target->operators, op->code)) return false;
    if (!target->last_versions) return true;
    int first = op->code == OP_BROADCAST_TO ? 2 : 1;
    return op->version == first ||
           (op->version > first && op->version <= target->last_versions[op->code]);
}

const Target *compiled_for(const Operator *op) {
    for (size_t i = 0; op->code == OP_CUSTOM && i < TARE_TARGET_COUNT; i++) {
        const char *name = targets[i]->compiled_operator;
        if (name && !strcmp(name, operator_name(op))) return targets[i];
    }
    return NULL;
}
