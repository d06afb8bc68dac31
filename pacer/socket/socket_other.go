//go:build !linux

package socket

import (
	"io"
	"net"
	"time"
)

// Closed is known only on Linux.
func Closed(net.Conn) bool { return false }

// Abandoned is known only on Linux.
func Abandoned(net.Conn) bool { return false }

// AwaitData waits only on Linux.
func AwaitData(net.Conn) int { return 0 }

func awaitBatch(io.Reader) bool { return false }

// Quick changes a connection only on Linux.
func Quick(conn net.Conn) net.Conn { return conn }

// Yielding changes a connection only on Linux.
func Yielding(conn net.Conn) net.Conn { return conn }

func bare(conn io.Reader) io.Reader { return conn }

// LimitSilence has an effect only on Linux.
func LimitSilence(net.Conn, time.Duration) {}
