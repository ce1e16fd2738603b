#include "uring_queue.hpp"

#include <poll.h>

#include <cerrno>

namespace tenon::io {
namespace {

/// Asked of the kernel, never guessed from its version: distributions backport.
bool has_plain_opcodes(io_uring& ring) {
  io_uring_probe* const probe = io_uring_get_probe_ring(&ring);
  const bool has = probe != nullptr && io_uring_opcode_supported(probe, IORING_OP_READ) != 0 &&
                   io_uring_opcode_supported(probe, IORING_OP_WRITE) != 0;
  io_uring_free_probe(probe);
  return has;
}

/// Completions wait for the thread's next system call and spare it an interrupt, unless Linux is older than 5.19.
int start(io_uring& ring, unsigned depth) {
  constexpr unsigned coop_taskrun = 1U << 8;  // IORING_SETUP_COOP_TASKRUN, which liburing 2.1 lacks
  const int result = io_uring_queue_init(depth, &ring, coop_taskrun);
  return result == -EINVAL ? io_uring_queue_init(depth, &ring, 0) : result;
}

bool is_passing(int error) { return error == EINTR || error == EAGAIN || error == EBUSY; }

}  // namespace

UringQueue::UringQueue(unsigned depth) {
  int result = 0;
  // On many kernels a ring counts against RLIMIT_MEMLOCK.
  while ((result = start(ring_, depth)) == -ENOMEM && depth > 1) {
    depth /= 2;
  }
  if (result < 0) {
    throw Error::from_errno(-result, "io_uring_setup failed", "io/uring");
  }
  vectored_ = !has_plain_opcodes(ring_);
  vectors_.resize(depth);
  refused_.reserve(depth);
}

UringQueue::~UringQueue() { io_uring_queue_exit(&ring_); }

// No more is in flight than the submission ring holds, so the completion ring, twice as long, cannot overflow.
std::size_t UringQueue::exchange(std::span<const Operation> fresh, std::span<Completion> finished) noexcept {
  for (const Operation& operation : fresh) {
    broken_ == 0 ? prepare(operation) : refused_.push_back({operation.slot, -broken_});
  }
  while (true) {
    const unsigned wanted = io_uring_cq_ready(&ring_) == 0 ? 1 : 0;
    if (broken_ == 0) {
      if (const int result = io_uring_submit_and_wait(&ring_, wanted); result < 0 && !is_passing(-result)) {
        abandon_unsubmitted(-result);
      }
    } else if (wanted != 0 && refused_.empty()) {
      pollfd ring{.fd = ring_.ring_fd, .events = POLLIN, .revents = 0};
      poll(&ring, 1, 1);
    }
    if (const std::size_t count = reap(finished)) {
      return count;
    }
  }
}

void UringQueue::prepare(const Operation& operation) {
  io_uring_sqe* const entry = io_uring_get_sqe(&ring_);
  const bool reading = operation.action == Action::read;
  if (operation.action == Action::sync) {
    io_uring_prep_fsync(entry, operation.fd, 0);
  } else if (vectored_) {
    vectors_[operation.slot] = {operation.data, operation.size};
    io_uring_prep_rw(reading ? IORING_OP_READV : IORING_OP_WRITEV, entry, operation.fd, &vectors_[operation.slot], 1,
                     operation.offset);
  } else {
    io_uring_prep_rw(reading ? IORING_OP_READ : IORING_OP_WRITE, entry, operation.fd, operation.data, operation.size,
                     operation.offset);
  }
  entry->user_data = operation.slot;
}

std::size_t UringQueue::reap(std::span<Completion> finished) {
  std::size_t count = 0;
  for (; count < finished.size() && !refused_.empty(); refused_.pop_back()) {
    finished[count++] = refused_.back();
  }
  io_uring_cqe* entry = nullptr;
  while (count < finished.size() && io_uring_cq_ready(&ring_) != 0 && io_uring_peek_cqe(&ring_, &entry) == 0) {
    finished[count++] = {static_cast<std::uint32_t>(entry->user_data), entry->res};
    io_uring_cqe_seen(&ring_, entry);
  }
  return count;
}

/// The ring is never entered again, so these will not run. What the kernel has already taken still completes.
void UringQueue::abandon_unsubmitted(int error) {
  broken_ = error;
  for (unsigned index = *ring_.sq.khead; index != ring_.sq.sqe_tail; ++index) {
    const io_uring_sqe& entry = ring_.sq.sqes[index & *ring_.sq.kring_mask];
    refused_.push_back({static_cast<std::uint32_t>(entry.user_data), -error});
  }
}

}  // namespace tenon::io
