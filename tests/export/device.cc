// Stands where firmware would: it uses an exported model through the same calls, and passes each one
// on to the real TFLite Micro, which the test holds in Python.
#include <stdint.h>

#include "net.h"

struct Tensor {
    struct {
        char *raw;
    } data;
};

struct Interpreter {
    int (*Reset)();
    int (*Invoke)();
    Tensor *inputs, *outputs;
    Tensor *input(int index) { return &inputs[index]; }
    Tensor *output(int index) { return &outputs[index]; }
};

extern "C" int self_test(Interpreter *interpreter) {
    return net_self_test(*interpreter);
}

extern "C" float first_real(NET_OUTPUT_0_TYPE code) {
#ifdef NET_OUTPUT_0_SCALE
    return NET_OUTPUT_0_SCALE * (code - NET_OUTPUT_0_ZERO_POINT);
#else
    return code;
#endif
}
