#pragma once

#include "enforce/backend.h"
#include "enforce/bpf/automaton.h"

namespace saker {

// The error code when programs attach and yet deny nothing, as when `lsm=` leaves out bpf.
inline constexpr int kNeverCalled = ENOSYS;

// Both hold the clauses on files, exec and Unix sockets. Each proves a denial before it returns,
// and otherwise fails with the reason, having printed nothing. Only one can be bound to a cgroup.

// Makes a forbidden call fail, from BPF LSM hooks.
Result<std::unique_ptr<Backend>> make_lsm_backend(const Confinement& confinement);

// Kills a process as its forbidden call returns. With kAll it also holds syscalls.deny.
Result<std::unique_ptr<Backend>> make_terminate_backend(const Confinement& confinement,
                                                        ClauseChoice choice = ClauseChoice::kAll);

}  // namespace saker
