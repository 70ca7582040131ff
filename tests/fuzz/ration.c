#include "ration.h"

#include <errno.h>
#include <jansson.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

enum { LARGEST_REQUEST = 16 << 20, MOST_BYTES = 256 << 20, MOST_REQUESTS = 100000 };

static atomic_size_t requests, bytes, failing;

static bool is_granted(size_t size) {
    size_t number = ++requests;
    if (number != failing && number <= MOST_REQUESTS && size <= LARGEST_REQUEST &&
        atomic_fetch_add(&bytes, size) <= MOST_BYTES)
        return true;
    errno = ENOMEM;
    return false;
}

/* NOLINTBEGIN(*-reserved-identifier, cert-dcl*, *-identifier-naming): the linker's names */
void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size), *__wrap_realloc(void *old, size_t size);

void *__wrap_malloc(size_t size) {
    return is_granted(size) ? __real_malloc(size) : NULL;
}

void *__wrap_calloc(size_t count, size_t size) {
    return is_granted(count * size) ? __real_calloc(count, size) : NULL;
}

void *__wrap_realloc(void *old, size_t size) {
    return is_granted(size) ? __real_realloc(old, size) : NULL;
}

void ration_begin(size_t failing_request) {
    json_set_alloc_funcs(__wrap_malloc, free);
    requests = bytes = 0;
    failing = failing_request;
}
/* NOLINTEND(*-reserved-identifier, cert-dcl*, *-identifier-naming) */

size_t ration_requests(void) {
    return requests;
}
