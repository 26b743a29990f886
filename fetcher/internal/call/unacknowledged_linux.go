package call

import (
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// unacknowledged is how many of the bytes written to conn its peer has not confirmed, or 0 if unknown.
func unacknowledged(conn net.Conn) (count int64) {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return 0
	}
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			queued, _ := unix.IoctlGetInt(int(fd), unix.SIOCOUTQ)
			count = int64(queued)
		})
	}
	return count
}
