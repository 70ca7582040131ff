#include "graph/opcode.h"

const char *opcode_name(OpCode code) {
#define OPCODE_NAME(name) #name,
    static const char *const names[] = {FOR_EACH_OPCODE(OPCODE_NAME)};
    return (unsigned)code < OPCODE_COUNT ? names[code] : "UNKNOWN";
}
