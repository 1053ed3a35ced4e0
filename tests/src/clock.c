/*
 * Replaces the wall clock of a process that preloads it. clock.rs builds it and sets the clock.
 *
 * PostgreSQL reads the clock in a signal handler, so a reading makes only system calls.
 * libfaketime allocates and takes locks there, which now and then hangs or crashes a server.
 */

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define SECOND 1000000000

/* What the file holds. */
struct setting {
    int64_t is_running;
    /* Ahead of the real clock if this one is running, and otherwise since 1970. */
    int64_t nanoseconds;
};

static const char *path;

__attribute__((constructor)) static void find_file(void) {
    /* PostgreSQL writes its process title over the environment. */
    path = strdup(getenv("SEGID_CLOCK_FILE"));
}

static struct setting read_setting(void) {
    struct setting setting;
    int file = open(path, O_RDONLY);
    if (read(file, &setting, sizeof setting) != sizeof setting) {
        abort();
    }
    close(file);
    return setting;
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    int status = syscall(SYS_clock_gettime, clock, now);
    /* Another library's constructor may look at the clock before the file is known. */
    if (path && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)) {
        struct setting setting = read_setting();
        int64_t base = setting.is_running ? now->tv_sec * SECOND + now->tv_nsec : 0;
        now->tv_sec = (base + setting.nanoseconds) / SECOND;
        now->tv_nsec = (base + setting.nanoseconds) % SECOND;
    }
    return status;
}

int gettimeofday(struct timeval *result, __attribute__((unused)) void *zone) {
    struct timespec now;
    int status = clock_gettime(CLOCK_REALTIME, &now);
    *result = (struct timeval){.tv_sec = now.tv_sec, .tv_usec = now.tv_nsec / 1000};
    return status;
}

time_t time(time_t *result) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (result) {
        *result = now.tv_sec;
    }
    return now.tv_sec;
}
