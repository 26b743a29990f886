//go:build !linux

package call

import "net"

// unacknowledged is unknown here, so whatever was written may have arrived.
func unacknowledged(net.Conn) int64 { return 0 }
