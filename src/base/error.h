/* Failure is a false or NULL result; its status and message wait in thread-local storage. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "tare/base.h"

#define PRINTF_LIKE(at) __attribute__((format(printf, (at), (at) + 1)))
#define MUST_CHECK __attribute__((warn_unused_result))

enum { MESSAGE_SIZE = 2048 };

typedef struct {
    TareStatus status;
    char message[MESSAGE_SIZE];
} Error;

/* This thread's last failure. */
Error *last_error(void);

void set_error(TareStatus status, const char *format, ...) PRINTF_LIKE(2);

/* Puts "TEXT: " before the last failure's message, to say where it happened. */
void prefix_error(const char *format, ...) PRINTF_LIKE(1);

/* Macros, so that compilers and analysers see the false. */
#define FAIL(status, ...) (set_error(status, __VA_ARGS__), false)
#define FAIL_IN(...) (prefix_error(__VA_ARGS__), false)

/* These three return from a function whose result is bool. */
#define TRY(succeeded)                                                                             \
    do {                                                                                           \
        if (!(succeeded)) return false;                                                            \
    } while (0)
#define REQUIRE(condition, ...) TRY((condition) || FAIL(TARE_INVALID, __VA_ARGS__))
#define REQUIRE_SUPPORT(condition, ...) TRY((condition) || FAIL(TARE_UNSUPPORTED, __VA_ARGS__))

/* For the public functions. */
static inline TareStatus status_of(bool succeeded) {
    return succeeded ? TARE_OK : last_error()->status;
}

#endif
