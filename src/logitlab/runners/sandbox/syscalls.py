"""The system calls that student code may make. Every other one fails with EPERM.

Left out: opening sockets, starting programs, signalling or tracing, leaving the process group,
raising limits, and changing a file's mode, owner or times, which Landlock doesn't govern.
A Jupyter kernel gets most of these back, but never a network.
"""

import errno
import fcntl
import os
import socket
import termios

import pyseccomp as seccomp

ALLOWED = """
    read readv pread64 preadv write writev pwrite64 pwritev lseek sendfile close close_range
    dup dup2 dup3 pipe pipe2 ftruncate fsync fdatasync getdents getdents64 getcwd chdir fchdir umask
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat
    mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2
    brk mmap munmap mremap mprotect madvise msync mincore mbind get_mempolicy membarrier
    fork wait4 waitid exit exit_group futex set_robust_list set_tid_address rseq restart_syscall
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigtimedwait sigaltstack alarm setitimer getitimer
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2 pause
    sendto sendmsg recvfrom recvmsg getsockname getpeername getsockopt shutdown
    clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times getrusage
    getpid getppid gettid getpgid getpgrp getuid geteuid getgid getegid getgroups getrlimit
    getrandom getcpu uname sysinfo sched_yield sched_getaffinity
"""
# Only for a kernel, which namespaces or a user of its own keep from others' files and processes.
FOR_PROGRAMS = """
    execve execveat vfork arch_prctl prctl kill tkill tgkill pidfd_open pidfd_send_signal
    setsid getsid setpgid setrlimit prlimit64 getpriority setpriority getresuid getresgid capget
    setuid setgid setreuid setregid setresuid setresgid
    open openat creat truncate fallocate flock fcntl ioctl link linkat symlink symlinkat
    mknod mknodat chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat
    utime utimes utimensat getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr
    fadvise64 readahead copy_file_range splice tee memfd_create mlock munlock set_mempolicy
    bind listen accept accept4 connect setsockopt sendmmsg recvmmsg
    epoll_create epoll_pwait2 eventfd signalfd4 inotify_init1 inotify_add_watch inotify_rm_watch
    rt_sigsuspend rt_sigpending timer_create timer_settime timer_gettime timer_delete
    timerfd_create timerfd_settime timerfd_gettime get_robust_list
    sched_setaffinity sched_getparam sched_setparam sched_getscheduler sched_setscheduler
    sched_get_priority_max sched_get_priority_min
"""
NEW_NAMESPACE_OR_PARENT = 0x7E02_8000


def syscall_filter(*, programs: bool) -> seccomp.SyscallFilter:
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))

    def allow(name: str, *conditions: seccomp.Arg) -> None:
        # A call that this version of libseccomp has no name for stays forbidden.
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) != -1:
            rules.add_rule(seccomp.ALLOW, name, *conditions)

    for name in ALLOWED.split():
        allow(name)
    allow("clone", seccomp.Arg(0, seccomp.MASKED_EQ, NEW_NAMESPACE_OR_PARENT, 0))
    # A filter can't read clone3's flags. This error makes the C library use clone.
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")
    if programs:
        for name in FOR_PROGRAMS.split():
            allow(name)
        for name in ("socket", "socketpair"):
            allow(name, seccomp.Arg(0, seccomp.EQ, socket.AF_UNIX))
        # ZeroMQ asks for the network's interfaces, and aborts on any other refusal.
        asks = seccomp.Arg(0, seccomp.EQ, socket.AF_NETLINK)
        rules.add_rule(seccomp.ERRNO(errno.EOPNOTSUPP), "socket", asks)
        return rules

    # Before Linux 6.2, Landlock lets a file that is opened for reading be truncated.
    for name, flags in (("open", 1), ("openat", 2)):
        allow(name, seccomp.Arg(flags, seccomp.MASKED_EQ, os.O_TRUNC, 0))
        for mode in (os.O_WRONLY, os.O_RDWR):
            allow(name, seccomp.Arg(flags, seccomp.MASKED_EQ, os.O_ACCMODE, mode))
    allow("prlimit64", seccomp.Arg(0, seccomp.EQ, 0), seccomp.Arg(2, seccomp.EQ, 0))
    # A connected pair of streams, which asyncio needs, can't be pointed anywhere else.
    allow("socketpair", seccomp.Arg(1, seccomp.MASKED_EQ, 0xF, socket.SOCK_STREAM))
    for request in (termios.TCGETS, termios.FIONBIO, termios.FIOCLEX, termios.FIONCLEX):
        allow("ioctl", seccomp.Arg(1, seccomp.EQ, request))
    # Flags, and the advisory locks that SQLite takes.
    allow("fcntl", seccomp.Arg(1, seccomp.LE, fcntl.F_SETLKW))
    allow("fcntl", seccomp.Arg(1, seccomp.EQ, fcntl.F_DUPFD_CLOEXEC))
    return rules
