/* Stands between the library and malloc, through the linker's --wrap, and refuses some requests. */
#ifndef TESTS_FUZZ_RATION_H
#define TESTS_FUZZ_RATION_H

#include <stddef.h>

/* From now on, the request with this number, counted from 1, fails. So do those that only a model
 * far larger than the fuzzers' would make. */
void ration_begin(size_t failing_request);

size_t ration_requests(void);

#endif
