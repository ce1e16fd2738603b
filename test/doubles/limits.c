/* Preloaded to imitate what seccomp cannot. LIMITS in the environment lists which:
 *
 *   old-opcodes   io_uring rejects every opcode and set-up flag that Linux 5.1 lacked
 *   dying-ring    io_uring stops taking submissions after the first batch
 *   small-queues  rings and AIO contexts deeper than 4 are refused, as under small limits
 *   no-tmpfile    O_TMPFILE is refused, as on NFS
 *   no-direct     O_DIRECT is refused
 *   stale-times   a file's modification time is 0 unless the server is asked for it, as from a cache of NFS
 *   few-mappings  vm.max_map_count reads as 400
 *   no-statx      statx is refused, as in old containers
 *
 * Whatever the list, syslog messages go to stdout. DEVICE_NODES="PATH=ERRNO ..." says what opening those paths gives.
 */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#if __has_include(<liburing.h>)
#include <liburing.h>
#endif

static int imitates(const char* limit) {
  const char* limits = getenv("LIMITS");
  return limits != NULL && strstr(limits, limit) != NULL;
}

/* The components load these libraries privately, so RTLD_NEXT does not find them. */
__attribute__((unused)) static void* real(const char* library, const char* name) {
  return dlsym(dlopen(library, RTLD_NOW), name);
}

static int open_at(int directory, const char* path, int flags, va_list rest) {
  char key[256];
  const int key_length = snprintf(key, sizeof key, "%s=", path);
  const char* nodes = getenv("DEVICE_NODES");
  const char* node = nodes != NULL && path[0] == '/' ? strstr(nodes, key) : NULL;
  if (node != NULL) {
    errno = atoi(node + key_length);
    return errno == 0 ? (int)syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDONLY) : -1;
  }
  const int unnamed = (flags & O_TMPFILE) == O_TMPFILE;
  if ((unnamed && imitates("no-tmpfile")) || ((flags & O_DIRECT) && imitates("no-direct"))) {
    errno = unnamed ? EOPNOTSUPP : EINVAL;
    return -1;
  }
  return (int)syscall(SYS_openat, directory, path, flags, unnamed || (flags & O_CREAT) ? va_arg(rest, int) : 0);
}

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int fd = open_at(AT_FDCWD, path, flags, rest);
  va_end(rest);
  return fd;
}

int openat(int directory, const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int fd = open_at(directory, path, flags, rest);
  va_end(rest);
  return fd;
}

FILE* fopen64(const char* path, const char* mode) {
  if (imitates("few-mappings") && strcmp(path, "/proc/sys/vm/max_map_count") == 0) {
    const int fd = memfd_create("limit", 0);
    return pwrite(fd, "400", 3, 0) == 3 ? fdopen(fd, mode) : NULL;
  }
  return fopen(path, mode);
}

int fstat(int fd, struct stat* status) {
  const int result = (int)syscall(SYS_fstat, fd, status);
  if (result == 0 && imitates("stale-times")) {
    memset(&status->st_mtim, 0, sizeof status->st_mtim);
  }
  return result;
}

int statx(int directory, const char* path, int flags, unsigned mask, struct statx* status) {
  if (imitates("no-statx")) {
    errno = EPERM;
    return -1;
  }
  const int result = (int)syscall(SYS_statx, directory, path, flags, mask, status);
  if (result == 0 && imitates("stale-times") && (flags & AT_STATX_FORCE_SYNC) == 0) {
    memset(&status->stx_mtime, 0, sizeof status->stx_mtime);
  }
  return result;
}

static void show_syslog(int priority, const char* format, va_list rest) {
  dprintf(STDOUT_FILENO, "<%d>", priority);
  vdprintf(STDOUT_FILENO, format, rest);
}

void syslog(int priority, const char* format, ...) {
  va_list rest;
  va_start(rest, format);
  show_syslog(priority, format, rest);
  va_end(rest);
}

void __syslog_chk(int priority, int flag, const char* format, ...) {
  (void)flag;
  va_list rest;
  va_start(rest, format);
  show_syslog(priority, format, rest);
  va_end(rest);
}

int io_setup(int depth, void* context) {
  if (depth > 4 && imitates("small-queues")) {
    return -EAGAIN;
  }
  return syscall(SYS_io_setup, depth, context) == 0 ? 0 : -errno;
}

#ifdef LIB_URING_H
int io_uring_queue_init(unsigned depth, struct io_uring* ring, unsigned flags) {
  if (flags >= IORING_SETUP_CQSIZE && imitates("old-opcodes")) {
    return -EINVAL;
  }
  if (depth > 4 && imitates("small-queues")) {
    return -ENOMEM;
  }
  return ((__typeof__(&io_uring_queue_init))real("liburing.so.2", __func__))(depth, ring, flags);
}

int io_uring_submit_and_wait(struct io_uring* ring, unsigned wanted) {
  static int dead;
  if (dead) {
    return -EBADFD;
  }
  dead = imitates("dying-ring") && ring->sq.sqe_tail - ring->sq.sqe_head > 1;
  for (unsigned i = ring->sq.sqe_head; imitates("old-opcodes") && i != ring->sq.sqe_tail; ++i) {
    struct io_uring_sqe* entry = &ring->sq.sqes[i & *ring->sq.kring_mask];
    entry->opcode = entry->opcode > IORING_OP_POLL_REMOVE ? 255 : entry->opcode;
  }
  return ((__typeof__(&io_uring_submit_and_wait))real("liburing.so.2", __func__))(ring, wanted);
}
#endif
